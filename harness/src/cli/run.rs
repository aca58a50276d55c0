//! `tfconform run`

use tfconform_core::error::Error;
use tfconform_core::invariant::Checks;
use tfconform_core::spec::ProviderSpec;
use tfconform_core::verdict::Exit;
use tokio_util::sync::CancellationToken;

use super::checks::CheckOptions;
use super::help::{RUNNING, TOOLS};
use super::options::{Reporting, Selection, Setup};
use super::session::Session;
use crate::known::Catalogue;
use crate::report::Console;
use crate::suite::Loaded;

#[derive(clap::Args)]
pub(super) struct Run {
    #[command(flatten)]
    pub selection: Selection,
    /// A binary's path, NAME=PATH, or [NAMESPACE/]NAME@VERSION; repeat for a matrix
    /// [default: kubernetes@3.1.0, helm@3.1.2, kubectl@2.1.3]
    #[arg(long, value_name = "SPEC", help_heading = TOOLS)]
    provider: Vec<ProviderSpec>,
    /// Start no more scenarios after the first failure
    #[arg(long, conflicts_with = "bless", help_heading = RUNNING)]
    fail_fast: bool,
    #[command(flatten)]
    setup: Setup,
    #[command(flatten)]
    checks: CheckOptions,
    #[command(flatten)]
    reporting: Reporting,
}

impl Run {
    pub async fn execute(mut self, console: &Console, cancel: CancellationToken) -> Result<Exit, Error> {
        self.selection.module.for_engines(&self.setup.engine, self.setup.offline);
        let Loaded { scenarios, trials } = self.selection.load_for(&self.provider)?;
        let suite = match self.reporting.known_failures {
            Some(_) => self.selection.whole_suite(&scenarios, self.reporting.bless)?,
            None => None,
        };
        super::module_options::keep_outside(&mut self.reporting.out, &trials)?;
        let mut session = Session::of(trials, &self.reporting, console)?;
        session.results.shard = self.selection.shard;
        session.catalogue = Some(Catalogue::beside(self.checks.asked()));
        session.suite = suite;
        session.results.bundle = self.selection.module.bundle;
        let ended = async {
            let context = session.context(&self.setup, &self.checks, Checks::all(), cancel)?;
            let matrix = self.setup.matrix(&context).await?;
            session.results.matrix = session.describe(&matrix, &self.provider);
            let planned = matrix.plan(&context, &self.provider, &scenarios).await?;
            session.refuse_unused(&planned, &self.provider, &scenarios)?;
            session.run(&context, planned, self.fail_fast).await
        };
        let ended = ended.await;
        session.finish(ended)
    }
}
