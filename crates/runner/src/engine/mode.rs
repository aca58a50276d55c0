//! What an apply is asked to bring about.

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Mode {
    Normal,
    /// Only these resources, and what they depend on.
    Targeted(Vec<String>),
    RefreshOnly,
    Destroy,
    /// Destroys only these resources, and what depends on them.
    DestroyOnly(Vec<String>),
}

impl Mode {
    pub(super) fn options(&self) -> Vec<String> {
        match self {
            Self::Normal => Vec::new(),
            Self::Targeted(addresses) => addresses.iter().map(|address| format!("-target={address}")).collect(),
            Self::RefreshOnly => vec!["-refresh-only".to_owned()],
            Self::Destroy => vec!["-destroy".to_owned()],
            Self::DestroyOnly(addresses) => {
                [Self::Destroy.options(), Self::Targeted(addresses.clone()).options()].concat()
            }
        }
    }
}
