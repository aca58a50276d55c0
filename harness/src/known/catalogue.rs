//! Which findings are known in a run that has no known-failures file.

use tfconform_core::invariant::Checks;
use tfconform_core::verdict::ScenarioResult;

/// The catalogue's defects that every configuration of a type has. They say nothing about a scenario, so they fail it
/// only if someone asked for their check.
#[derive(Debug)]
pub(crate) struct Catalogue {
    asked: Checks,
}

impl Catalogue {
    /// `asked` has the optional checks that the command line names.
    pub fn beside(asked: Checks) -> Self {
        Self { asked }
    }

    pub fn judge(&self, result: &mut ScenarioResult) {
        for finding in &mut result.findings {
            let was_asked = self.asked.includes(finding.invariant) || result.own_checks.includes(finding.invariant);
            if let Some(defect) = &finding.defect
                && defect.remedy.is_none()
                && !was_asked
            {
                finding.known = Some(defect.cause.clone());
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;
    use tfconform_core::invariant::Invariant::{self, Drift, Neighbours, Removal};
    use tfconform_core::verdict::{Defect, Outcome};

    use super::*;
    use crate::report::samples::result;

    #[rstest]
    #[case::nobody_asked(Neighbours, None, Drift, Drift, Outcome::KnownFailure)]
    #[case::the_command_line_asked(Neighbours, None, Neighbours, Drift, Outcome::Fail)]
    #[case::the_scenario_asked(Neighbours, None, Drift, Neighbours, Outcome::Fail)]
    #[case::a_configuration_can_avoid_it(Neighbours, Some("Set it."), Drift, Drift, Outcome::Fail)]
    #[case::a_core_check(Removal, None, Drift, Drift, Outcome::Fail)]
    fn a_defect_of_every_configuration_is_known_unless_its_check_was_asked_for(
        #[case] check: Invariant,
        #[case] remedy: Option<&str>,
        #[case] asked: Invariant,
        #[case] own: Invariant,
        #[case] outcome: Outcome,
    ) {
        let mut run = ScenarioResult { own_checks: vec![own].into(), ..result("web", "kubernetes@3.1.0", &["/a"]) };
        run.findings[0].invariant = check;
        let catalogue = Catalogue::beside(vec![asked].into());
        catalogue.judge(&mut run);
        assert_eq!(run.outcome(), Outcome::Fail, "it is not in the catalogue yet");

        let remedy = remedy.map(str::to_owned);
        run.findings[0].defect = Some(Defect { id: "a".into(), cause: "It drops it.".into(), link: None, remedy });
        catalogue.judge(&mut run);
        assert_eq!(run.outcome(), outcome);
    }
}
