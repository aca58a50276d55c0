//! A fresh create of one step's configuration, from which the optional checks work out what to try.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::checks::check::Report;
use crate::fields::{ApiSchemas, Mapper, Mapping};
use crate::invariant::Invariant;
use crate::observation::{FieldValue, Owners, Request, Snapshot};
use crate::plan::attribute::ResourceValues;
use crate::rules::Rules;
use crate::verdict::excuse::{Excuse, Rule, Unchecked};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Created {
    /// The index of the step.
    pub index: usize,
    #[serde(skip_serializing_if = "Rules::is_empty")]
    pub rules: Rules,
    /// Only of the kinds of `objects`.
    pub schemas: ApiSchemas,
    /// Without those of providers such as `random`.
    pub resources: Vec<ResourceValues>,
    pub objects: Snapshot,
    pub owners: Owners,
    pub requests: Vec<Request>,
}

/// A change that the runner makes to a live object, if the API server accepts it.
#[derive(Clone, Debug)]
pub struct LiveChange {
    pub field: FieldValue,
    /// The values to try, in order. `None` takes the field out.
    pub options: Vec<Option<Value>>,
}

impl Created {
    pub fn mapper(&self) -> Mapper<'_> {
        Mapper { rules: &self.rules, schemas: &self.schemas, objects: &self.objects, owners: &self.owners }
    }

    pub(super) fn excuse(&self, rule: Rule, object: impl ToString, path: &str, reason: impl Into<String>) -> Excuse {
        Excuse::at(self.index, rule, object, path, reason)
    }

    /// The resources for which the provider claims what `check` asks for. The others are excused.
    pub(super) fn claiming(&self, check: Invariant, report: &mut Report) -> Vec<&ResourceValues> {
        let mut claiming = Vec::new();
        for resource in &self.resources {
            match self.rules.not_claimed(check, &resource.resource_type) {
                Some(reason) => {
                    let reason = format!("{check}: {reason}");
                    report.excused.push(self.excuse(Rule::NotClaimed, &resource.address, "", reason));
                }
                None => claiming.push(resource),
            }
        }
        claiming
    }

    /// The configured values of each resource that claims `check`. What has no field is excused or noted as unchecked.
    pub(super) fn configured(&self, check: Invariant, report: &mut Report) -> Vec<(&ResourceValues, Mapping)> {
        let mut all = Vec::new();
        for resource in self.claiming(check, report) {
            let Some(mapping) = self.mapper().map(resource, &resource.config) else {
                let reason = "the state does not show which object it stands for";
                report.unchecked.push(Unchecked::new(check, Some(&resource.address), reason));
                continue;
            };
            for unmapped in &mapping.unmapped {
                if unmapped.parent.is_empty() {
                    let reason = "The object has no field for this setting.";
                    report.excused.push(self.excuse(
                        Rule::TerraformOnly,
                        &resource.address,
                        &unmapped.attribute,
                        reason,
                    ));
                } else {
                    let reason = "no field is known for it; a rule can name one";
                    report.unchecked.push(Unchecked::at(check, &resource.address, &unmapped.attribute, reason));
                }
            }
            all.push((resource, mapping));
        }
        all
    }
}
