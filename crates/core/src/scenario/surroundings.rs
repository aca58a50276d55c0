//! What a scenario of somebody's real configuration needs around it, where a written one has all that it needs.

use std::collections::BTreeSet;

use crate::add_ons::order::Arrangement;
use crate::error::Place;
use crate::modules::charts::ChartSources;
use crate::modules::mock::{Mock, MockValues};
use crate::object::ObjectId;
use crate::spec::ProviderName;
use crate::spec::version::{Range, Version};

/// With surroundings, the configuration is judged too: by `keeps`, and for a diff that it keeps up by itself.
#[derive(Clone, Debug, Default)]
pub struct Surroundings {
    pub mocks: Vec<Mock>,
    pub mock_values: MockValues,
    pub chart_sources: ChartSources,
    /// How each step is to be applied. A step that has none is applied in one go.
    pub arrangements: Vec<Arrangement>,
    /// The objects that the module uses and a chart of its own may make. Exploring creates one if the module stalls without it.
    pub on_demand: BTreeSet<ObjectId>,
    pub workspace: Option<String>,
    /// The only settings of a `provider` block that may reach the provider.
    pub kept_settings: &'static [&'static str],
    /// Whether a plan's changes to outputs count. They do not where only a caller would read them.
    pub has_outputs: bool,
    pub wanted: Vec<Wanted>,
    /// The same for the steps that are earlier.
    pub wanted_earlier: Vec<Wanted>,
}

/// Which provider a configuration's own users get.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Wanted {
    pub name: ProviderName,
    /// Each source address that is required, with the place that says so.
    pub sources: Vec<(String, Place)>,
    pub locked: Option<Version>,
    pub limits: Vec<(Range, Place)>,
    /// The versions that take its syntax. That counts only among those which the limits allow.
    pub by_syntax: Option<Range>,
}
