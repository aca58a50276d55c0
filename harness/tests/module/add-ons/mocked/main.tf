module "east" {
  source = "./region"
  count  = 2
}

module "west" { source = "./region" }

module "network" {
  source   = "example.invalid/team/network/aws"
  for_each = toset(["a", "b"])
}

data "terraform_remote_state" "given" {
  backend  = "s3"
  config   = { bucket = "state" }
  defaults = { tier = "low" }
}

data "terraform_remote_state" "other" {
  backend = "local"
}

locals {
  other = data.terraform_remote_state.other.outputs
  given = data.terraform_remote_state.given.outputs
  all   = [module.east[0].name, module.east[1].name, module.west.name, module.network["a"].id, module.network["b"].id, local.given.ports[1], local.given.tier]
}

resource "kubernetes_config_map_v1" "settings" {
  metadata { name = "settings" }
  data = { cluster = local.other.cluster.name, subnets = join(",", local.other.subnet_ids) }
  lifecycle {
    precondition {
      condition     = join(" ", local.all) == "any SECOND west each own 443 low"
      error_message = "An override went to another call."
    }
  }
}
