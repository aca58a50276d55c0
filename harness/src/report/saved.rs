//! Saves a module's finding so that it can be run again: as a pointer to the user's files, or with copies of them.

use std::path::PathBuf;

use tfconform_core::error::Error;
use tfconform_core::verdict::Outcome;
use tfconform_module::{Bundle, ModuleTrial};
use tfconform_runner::run::Finished;

use super::out::{FINDINGS, Kind, OutFolder};
use super::text;
use crate::suite::pointer::Pointer;

/// Writes the scenario to `findings/`, and adds the text of the findings to the evidence.
pub(crate) fn keep(out: &OutFolder, origin: &ModuleTrial, report: &mut Finished) -> Result<(), Error> {
    let (Finished { result, evidence, mask, .. }, request) = (report, &origin.module.request);
    if matches!(result.outcome(), Outcome::Pass | Outcome::Skip) {
        return Ok(());
    }
    if request.bundle {
        evidence.extend(Bundle::of(origin).files);
    }
    if result.findings.is_empty() {
        return Ok(());
    }
    let mut finding = format!("{}  {}\n\n{}", result.scenario, text::setting(result), text::body(result));
    if origin.module.request.saves_findings() {
        let name = PathBuf::from(format!("{}.yaml", result.scenario));
        let files = if request.bundle {
            Pointer::bundled(origin)?
        } else {
            vec![(name.clone(), Pointer::text(origin, mask, out.path(), FINDINGS)?.into_bytes())]
        };
        let file = out.save_finding(Kind::ModuleFinding, &files)?.join(name);
        finding += &format!("\nThe scenario is saved as {}\n", file.display());
    }
    evidence.push(("finding.txt".into(), finding.into()));
    Ok(())
}
