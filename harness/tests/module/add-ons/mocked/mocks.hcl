variable "second" { default = "second" }

mock_provider "http" {
  mock_data "http" {
    defaults = { response_body = "any" }
  }
}

override_data {
  target = module.east[1].data.http.name
  values = { response_body = upper(var.second) }
}

override_module {
  target  = module.network["b"]
  outputs = { id = "own" }
}

override_module {
  target  = module.network
  outputs = { id = "each" }
}

override_data {
  target = data.terraform_remote_state.given
  values = { outputs = { ports = [80, 443] } }
}

run "west" {
  override_data {
    target = module.west.data.http.name
    values = { response_body = "west" }
  }
}
