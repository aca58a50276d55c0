//! Providers and engines as the user names them.

pub mod version;

use std::fmt;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use crate::error::InputError;
use version::Version;

pub const PROVIDER_PREFIX: &str = "terraform-provider-";
const DEFAULT_PROVIDERS: [&str; 3] = ["kubernetes@3.1.0", "helm@3.1.2", "kubectl@2.1.3"];
/// Providers that configurations use beside the one under test, and that have nothing to do with a cluster.
const UTILITY_PROVIDERS: [&str; 6] =
    ["random@3.9.0", "tls@4.3.0", "null@3.3.0", "time@0.14.0", "local@2.9.0", "external@2.4.0"];
pub const DEFAULT_ENGINE: &str = "tofu@1.11.5";

/// What a provider is in a run for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// Only such a provider is ever blamed.
    UnderTest,
    /// Such as `random` or `tls`, whose resources never reach a cluster.
    Utility,
    /// Such as `aws`, for which a stand-in answers.
    Mock,
}

/// One provider of a result, which is written `NAME@VERSION`, with `#2` after the second of two equal ones.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Label<'a> {
    pub name: &'a str,
    pub version: Version,
}

impl<'a> Label<'a> {
    /// Reads labels that are joined by `+`.
    pub fn all(labels: &'a str) -> impl Iterator<Item = Self> {
        labels.split('+').filter_map(|label| {
            let (name, version) = label.split('#').next()?.split_once('@')?;
            Some(Self { name, version: version.parse().ok()? })
        })
    }
}

impl fmt::Display for Label<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}@{}", self.name, self.version)
    }
}

/// A provider's own name, such as `kubernetes`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ProviderName(String);

impl ProviderName {
    /// The provider that a resource type belongs to by its prefix.
    pub fn of_type(resource_type: &str) -> Option<Self> {
        resource_type.split('_').next()?.parse().ok()
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn role(&self) -> Role {
        let is_listed = UTILITY_PROVIDERS.iter().any(|spec| spec.split('@').next() == Some(self.as_str()));
        // The engine's own provider has `terraform_data`.
        if is_listed || self.0 == "terraform" { Role::Utility } else { Role::UnderTest }
    }

    pub fn is_utility(&self) -> bool {
        self.role() == Role::Utility
    }

    /// `NAMESPACE/NAME` of the provider that conda-forge has under this name.
    pub fn usual_source(&self) -> String {
        format!("{}/{self}", if self.0 == "kubectl" { "alekc" } else { "hashicorp" })
    }
}

impl FromStr for ProviderName {
    type Err = InputError;

    fn from_str(text: &str) -> Result<Self, InputError> {
        if text.starts_with(|c: char| c.is_ascii_lowercase())
            && text.chars().all(|c| matches!(c, 'a'..='z' | '0'..='9' | '-'))
        {
            return Ok(Self(text.to_owned()));
        }
        Err(InputError::new(format!("`{text}` is not a provider's name, such as `kubernetes`")))
    }
}

impl fmt::Display for ProviderName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ProviderSpec {
    pub name: ProviderName,
    pub version: Version,
    pub origin: Origin,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Origin {
    Channel,
    Path(PathBuf),
    /// `[HOST/]NAMESPACE/NAME`
    Registry(String),
}

impl ProviderSpec {
    pub fn default_for(name: &ProviderName) -> Option<Self> {
        let defaults = DEFAULT_PROVIDERS.iter().chain(&UTILITY_PROVIDERS);
        defaults.filter_map(|text| text.parse::<Self>().ok()).find(|spec| spec.name == *name)
    }

    /// `[HOST/]NAMESPACE/NAME`. A binary that is given by its path does not say whose it is.
    pub fn source(&self) -> Option<String> {
        match &self.origin {
            Origin::Channel => Some(self.name.usual_source()),
            Origin::Registry(address) => Some(address.clone()),
            Origin::Path(_) => None,
        }
    }

    /// Whether a configuration that requires `source` means another publisher's provider of this name.
    pub fn is_namesake_of(&self, source: &str) -> bool {
        let parts = |source: &str| {
            let mut parts = source.rsplit('/').map(str::to_lowercase);
            // OpenTofu publishes its builds of HashiCorp's providers under its own name.
            (parts.next(), parts.next().filter(|namespace| namespace != "opentofu" && namespace != "hashicorp"))
        };
        let (own, wanted) = (self.source().map(|own| parts(&own)), parts(source));
        own.is_some_and(|own| own.0 == wanted.0 && own.1 != wanted.1)
    }

    pub fn relative_to(mut self, folder: &Path) -> Self {
        if let Origin::Path(path) = &mut self.origin {
            *path = folder.join(&*path);
        }
        self
    }

    /// Reads `terraform-provider-NAME[_vVERSION[_x5]]`.
    fn of_path(name: Option<ProviderName>, path: &str) -> Result<Self, InputError> {
        let file = Path::new(path).file_name().unwrap_or_default().to_string_lossy();
        let mut parts = file.strip_prefix(PROVIDER_PREFIX).into_iter().flat_map(|rest| rest.split('_'));
        let named = parts.next().and_then(|name| name.parse().ok());
        let version = parts.next().and_then(|version| version.parse().ok()).unwrap_or(Version::Dev);
        let unnamed = || {
            InputError::new(format!("`{path}` does not say which provider it is"))
                .hint("write NAME@VERSION, NAMESPACE/NAME@VERSION or NAME=PATH")
        };
        Ok(Self { name: name.or(named).ok_or_else(unnamed)?, version, origin: Origin::Path(path.into()) })
    }
}

fn release(text: &str) -> Result<Version, InputError> {
    match text.parse() {
        Ok(Version::Dev) => Err(InputError::new("`dev` is no published version").hint("give the binary's path")),
        other => other.map_err(InputError::new),
    }
}

impl FromStr for ProviderSpec {
    type Err = InputError;

    fn from_str(text: &str) -> Result<Self, InputError> {
        if let Some(rest) = text.strip_prefix("registry:") {
            let wrong = || InputError::new(format!("`{text}` is not registry:NAMESPACE/NAME@VERSION"));
            let (address, version) = rest.split_once('@').ok_or_else(wrong)?;
            let parts: Vec<_> = address.split('/').collect();
            let sound = |part: &&str| {
                part.starts_with(char::is_alphanumeric)
                    && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.:".contains(c))
            };
            let name =
                parts.last().filter(|_| matches!(parts.len(), 2 | 3) && parts.iter().all(sound)).ok_or_else(wrong)?;
            return Ok(Self {
                name: name.parse()?,
                version: release(version)?,
                origin: Origin::Registry(address.to_owned()),
            });
        }
        if let Some((name, path)) = text.split_once('=')
            && let Ok(name) = name.parse()
        {
            return Self::of_path(Some(name), path);
        }
        // As `required_providers` names it. The usual publisher's is the one that the channel has.
        if let Ok(spec) = format!("registry:{text}").parse::<Self>()
            && !spec.name.as_str().starts_with(PROVIDER_PREFIX)
        {
            let is_usual = spec.source().is_some_and(|source| source.eq_ignore_ascii_case(&spec.name.usual_source()));
            return Ok(if is_usual { Self { origin: Origin::Channel, ..spec } } else { spec });
        }
        match text.split_once('@').filter(|_| !text.contains('/')) {
            Some((name, version)) => {
                Ok(Self { name: name.parse()?, version: release(version)?, origin: Origin::Channel })
            }
            None => Self::of_path(None, text),
        }
    }
}

impl fmt::Display for ProviderSpec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}@{}", self.name, self.version)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum EngineSpec {
    Tofu(Version),
    Terraform(Version),
    /// A path, or a name on PATH.
    Program(PathBuf),
}

impl fmt::Display for EngineSpec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Tofu(version) => write!(f, "tofu@{version}"),
            Self::Terraform(version) => write!(f, "terraform@{version}"),
            Self::Program(program) => program.display().fmt(f),
        }
    }
}

impl FromStr for EngineSpec {
    type Err = InputError;

    fn from_str(text: &str) -> Result<Self, InputError> {
        match text.split_once('@').filter(|_| !text.contains('/')) {
            Some(("tofu" | "opentofu", version)) => release(version).map(Self::Tofu),
            Some(("terraform", version)) => release(version).map(Self::Terraform),
            Some((other, _)) => Err(InputError::new(format!("`{other}` is not `tofu` or `terraform`"))),
            None => Ok(Self::Program(text.into())),
        }
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case("kubernetes@v2.7.0", "kubernetes@2.7.0", Origin::Channel)]
    #[case("a@b/terraform-provider-helm", "helm@dev", Origin::Path("a@b/terraform-provider-helm".into()))]
    #[case("terraform-provider-helm_v2.1.0_x5", "helm@2.1.0", Origin::Path("terraform-provider-helm_v2.1.0_x5".into()))]
    #[case("kubectl=./a=b", "kubectl@dev", Origin::Path("./a=b".into()))]
    #[case("registry:alekc/kubectl@2.1.3", "kubectl@2.1.3", Origin::Registry("alekc/kubectl".into()))]
    #[case("hashicorp/kubernetes@3.1.0", "kubernetes@3.1.0", Origin::Channel)]
    #[case("gavinbunney/kubectl@1.19.0", "kubectl@1.19.0", Origin::Registry("gavinbunney/kubectl".into()))]
    #[case("v@1.0.0/terraform-provider-helm", "helm@dev", Origin::Path("v@1.0.0/terraform-provider-helm".into()))]
    fn providers(#[case] spec: ProviderSpec, #[case] label: &str, #[case] origin: Origin) {
        assert_eq!((spec.to_string().as_str(), spec.origin), (label, origin));
    }

    #[rstest]
    #[case("kubectl@2.1.3", "gavinbunney/kubectl", true)]
    #[case("kubectl@2.1.3", "example.com/Alekc/kubectl", false)]
    #[case("registry:gavinbunney/kubectl@1.19.0", "gavinbunney/kubectl", false)]
    #[case("kubectl=./build", "gavinbunney/kubectl", false)]
    #[case("helm@3.1.2", "opentofu/helm", false)]
    #[case("helm@3.1.2", "gavinbunney/kubectl", false)]
    fn a_provider_is_told_from_another_publisher_s(
        #[case] spec: ProviderSpec,
        #[case] source: &str,
        #[case] is_other: bool,
    ) {
        assert_eq!(spec.is_namesake_of(source), is_other);
    }

    #[rstest]
    fn nonsense_is_refused(
        #[values("", "kubernetes", "./a.out", "helm@new", "helm@dev", "registry:../a@1.0.0")] text: &str,
    ) {
        assert!(text.parse::<ProviderSpec>().is_err());
    }
}
