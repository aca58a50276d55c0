//! The catalogue of the providers' known defects, from `data/defects.yaml`.

use std::sync::LazyLock;

use serde::Deserialize;

use crate::error::InputError;
use crate::hcl::Address;
use crate::input::pattern::Pattern;
use crate::input::yaml::Document;
use crate::invariant::Invariant;
use crate::spec::Label;
use crate::spec::version::Range;
use crate::verdict::{Defect, Finding};

/// A unit test parses the file, so the fallback is never taken.
static CATALOGUE: LazyLock<Vec<Entry>> = LazyLock::new(|| catalogue().unwrap_or_default());

fn catalogue() -> Result<Vec<Entry>, InputError> {
    Document::new("defects.yaml", include_str!("../../data/defects.yaml")).parse()
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    id: String,
    provider: String,
    versions: Range,
    invariants: Vec<Invariant>,
    types: Pattern,
    path: Option<Pattern>,
    kind: Option<Pattern>,
    error: Option<Pattern>,
    cause: String,
    link: Option<String>,
    remedy: Option<String>,
}

impl Defect {
    /// `providers` are the labels of a result, joined by `+`.
    pub fn behind(finding: &Finding, providers: &str) -> Option<Self> {
        let resource_type = Address::parse(finding.resource.as_deref()?)?.resource_type;
        let fits = |entry: &&Entry| {
            Label::all(providers).any(|it| it.name == entry.provider && entry.versions.contains(&it.version))
                && entry.invariants.contains(&finding.invariant)
                && entry.types.is_match(&resource_type)
                && entry.kind.as_ref().is_none_or(|kind| kind.is_match(finding.kind.as_str()))
                && entry.error.as_ref().is_none_or(|error| error.is_match(finding.error.as_deref().unwrap_or_default()))
                && entry.path.as_ref().is_none_or(|path| path.is_match(finding.path.as_deref().unwrap_or_default()))
        };
        let Entry { id, cause, link, remedy, .. } = CATALOGUE.iter().find(fits)?;
        Some(Self { id: id.clone(), cause: cause.clone(), link: link.clone(), remedy: remedy.clone() })
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[test]
    fn an_entry_with_an_error_covers_no_other() {
        let is_known = |message: &str| {
            let finding = Finding {
                resource: Some("kubernetes_secret_v1.x".into()),
                ..Finding::of_error(Invariant::Recovery, 1, message)
            };
            Defect::behind(&finding, "kubernetes@3.1.0").is_some()
        };
        assert_eq!(["Unexpected Identity Change", "it is lost"].map(is_known), [true, false]);
    }

    #[rstest]
    #[case("helm@3.1.2+kubernetes@dev#2", "module.a.kubernetes_job_v1.x[0]", "/spec/imagePullSecrets", true)]
    #[case("kubernetes@2.7.0", "kubernetes_job_v1.x", "/spec/imagePullSecrets", false)]
    #[case("kubernetes@3.1.0", "kubernetes_manifest.x", "/spec/imagePullSecrets", false)]
    #[case("kubernetes@3.1.0", "kubernetes_job_v1.x", "/spec/imagePullSecrets/1", false)]
    fn an_entry_is_for_its_versions_types_and_path(
        #[case] providers: &str,
        #[case] resource: &str,
        #[case] path: &str,
        #[case] fits: bool,
    ) {
        catalogue().unwrap();
        let finding = Finding {
            resource: Some(resource.into()),
            path: Some(path.into()),
            ..Finding::of_error(Invariant::Removal, 2, "")
        };
        assert_eq!(Defect::behind(&finding, providers).map(|it| it.id), fits.then(|| "last-pull-secret".to_owned()));
    }
}
