//! `tfconform compare`

use std::collections::BTreeMap;
use std::ops::ControlFlow;

use tfconform_core::error::{Error, Fault, InputError};
use tfconform_core::invariant::Checks;
use tfconform_core::spec::ProviderSpec;
use tfconform_core::verdict::Exit;
use tfconform_runner::run::Finished;
use tokio_util::sync::CancellationToken;

use super::checks::CheckOptions;
use super::help::TOOLS;
use super::jobs::{Unavoidable, run_all};
use super::options::{Selection, Setup};
use super::session::{Out, Session};
use crate::gate::compare::ProviderPair;
use crate::report::Console;
use crate::suite::Loaded;

#[derive(clap::Args)]
pub(super) struct Compare {
    /// The provider to compare with: a binary's path, NAME=PATH, or [NAMESPACE/]NAME@VERSION
    #[arg(long, value_name = "SPEC", help_heading = TOOLS)]
    old: ProviderSpec,
    /// The provider that must not regress
    #[arg(long, value_name = "SPEC", help_heading = TOOLS)]
    new: ProviderSpec,
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    setup: Setup,
    #[command(flatten)]
    checks: CheckOptions,
    #[command(flatten)]
    out: Out,
}

impl Compare {
    pub async fn execute(mut self, console: &Console, cancel: CancellationToken) -> Result<Exit, Error> {
        if self.old.name != self.new.name {
            return Err(InputError::new(format!("--old is {}, but --new is {}", self.old.name, self.new.name)).into());
        }
        if self.old == self.new {
            return Err(InputError::new("--old and --new are the same provider").into());
        }
        self.selection.module.for_engines(&self.setup.engine, self.setup.offline);
        let Loaded { scenarios, trials } = self.selection.load_for(std::slice::from_ref(&self.new))?;
        super::module_options::keep_outside(&mut self.out.out, &trials)?;
        let mut session = self.out.session(trials.clone(), console)?;
        session.results.shard = self.selection.shard;
        session.results.bundle = self.selection.module.bundle;
        let ended = async {
            let context = session.context(&self.setup, &self.checks, Checks::all(), cancel)?;
            let matrix = self.setup.matrix(&context).await?;
            let (providers, given) = (ProviderPair::new(&self.old, &self.new), [self.old, self.new]);
            session.results.matrix = format!("compare {}", session.describe(&matrix, &given));
            let planned = matrix.plan(&context, &given, &scenarios).await?;
            session.refuse_unused(&planned, &given, &scenarios)?;
            session.results.builds = Some(providers.builds());
            session.begin(planned.jobs.iter().map(|job| &job.target), &planned.not_run);

            let mut pairs = Pairs { providers, session: &mut session, waiting: BTreeMap::new() };
            planned.not_run.into_iter().for_each(|result| pairs.take(Finished::of(result)));
            run_all(&context, planned.jobs, &trials, Unavoidable::Counts, |report| {
                pairs.take(report);
                ControlFlow::Continue(())
            })
            .await;
            for (side, alone) in std::mem::take(&mut pairs.waiting).into_values() {
                pairs.record(side, alone, None);
            }
            if context.cancel.is_cancelled() { Err(Fault::Interrupted.into()) } else { Ok(()) }
        };
        let ended = ended.await;
        session.finish(ended)
    }
}

/// Holds a result back until the other provider's is in, since only then is it known whether it regressed.
struct Pairs<'a> {
    providers: ProviderPair,
    session: &'a mut Session,
    waiting: BTreeMap<[String; 4], (usize, Finished)>,
}

impl Pairs<'_> {
    fn take(&mut self, report: Finished) {
        let Some((key, side)) = self.providers.side_of(&report.result) else {
            self.session.record(report);
            return;
        };
        match self.waiting.remove(&key) {
            Some((_, other)) => self.record(side, report, Some(other)),
            None => _ = self.waiting.insert(key, (side, report)),
        }
    }

    fn record(&mut self, side: usize, report: Finished, other: Option<Finished>) {
        let mut pair = [Some(report), other];
        pair.swap(0, side);
        let change =
            self.providers.compare(pair.each_mut().map(|report| report.as_mut().map(|report| &mut *report.result)));
        self.session.results.changes.extend(change);
        pair.into_iter().flatten().for_each(|report| _ = self.session.record(report));
    }
}
