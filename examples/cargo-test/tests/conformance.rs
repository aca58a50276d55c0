//! One test for each file in `scenarios/`.

fn main() -> std::process::ExitCode {
    tfconform::Suite::at("scenarios").known_failures("known-failures.yaml").run()
}
