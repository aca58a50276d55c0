//! `tfconform module`, which is `run` for one module.

use tfconform_core::error::Error;

use tfconform_core::verdict::Exit;
use tokio_util::sync::CancellationToken;

use super::run::Run;
use crate::report::Console;

#[derive(clap::Args)]
#[command(mut_arg("paths", |paths| {
    let paths = paths.value_name("DIR").default_value(".").num_args(1).action(clap::ArgAction::Set);
    paths.help("The folder of a root or child module; nothing in it is changed")
}))]
#[command(mut_arg("is_certain", |flag| flag.hide(true)))]
#[command(mut_arg("tag", |tag| tag.hide(true)))]
pub(super) struct Module {
    #[command(flatten)]
    run: Run,
}

impl Module {
    pub async fn execute(mut self, console: &Console, cancel: CancellationToken) -> Result<Exit, Error> {
        self.run.selection.module.is_certain = true;
        self.run.execute(console, cancel).await
    }
}
