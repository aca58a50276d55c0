//! The `tfconform` command.

// A sweep makes and drops millions of small JSON values.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    tfconform::main()
}
