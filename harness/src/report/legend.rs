//! What a run ran on. It is said once, and a result repeats only the parts that tell it from its neighbours.

use tfconform_core::verdict::{Builds, Outcome, Results, ScenarioResult};

use super::text::one_line;

#[derive(Clone, Default)]
pub(crate) struct Legend {
    providers: Vec<String>,
    engines: Vec<String>,
    clusters: Vec<String>,
    builds: Option<Builds>,
}

impl Legend {
    pub fn new(builds: Option<Builds>) -> Self {
        let providers = builds.iter().flat_map(|builds| [builds.old.clone(), builds.new.clone()]).collect();
        Self { providers, builds, ..Self::default() }
    }

    pub fn of(results: &Results) -> Self {
        let mut legend = Self::new(results.builds.clone());
        legend.add_results(&results.results);
        legend
    }

    /// Leaves out what only skipped scenarios would have run on.
    pub fn add_results(&mut self, results: &[ScenarioResult]) {
        for result in results.iter().filter(|result| result.outcome() != Outcome::Skip) {
            self.add(result.provider.split('+'), &result.engine, &result.cluster);
        }
    }

    pub fn add<'a>(&mut self, providers: impl IntoIterator<Item = &'a str>, engine: &str, cluster: &str) {
        for provider in providers {
            add_once(&mut self.providers, provider);
        }
        add_once(&mut self.engines, engine);
        add_once(&mut self.clusters, cluster);
    }

    /// The providers, the engines and the clusters. Empty if nothing ran.
    pub fn parts(&self) -> Vec<String> {
        if self.engines.is_empty() {
            return Vec::new();
        }
        let providers: Vec<_> = self.providers.iter().map(|label| self.provider(label)).collect();
        [&providers, &self.engines, &self.clusters].map(|labels| one_line(&labels.join(", "))).into()
    }

    /// A provider's label, or several that are joined by `+`, with `old` or `new` in a comparison.
    pub fn provider(&self, labels: &str) -> String {
        self.builds.as_ref().map_or_else(|| labels.to_owned(), |builds| builds.name(labels))
    }

    /// All that a result ran on.
    pub fn setting(&self, result: &ScenarioResult) -> String {
        one_line(&format!("{} {} {}", self.provider(&result.provider), result.engine, result.cluster))
    }

    /// A result's scenario, with whatever it ran on that the run has others of. A comparison is about the new build.
    pub fn name(&self, result: &ScenarioResult) -> String {
        let mut parts = Vec::new();
        for label in result.provider.split('+') {
            let is_rival = |other: &String| other != label && other.split('@').next() == label.split('@').next();
            match &self.builds {
                Some(builds) if builds.old == label => parts.push("the old build"),
                Some(builds) if builds.new == label => {}
                _ if self.providers.iter().any(is_rival) => parts.push(label),
                _ => {}
            }
        }
        for (label, all) in [(&result.engine, &self.engines), (&result.cluster, &self.clusters)] {
            if all.iter().any(|other| other != label) {
                parts.push(label);
            }
        }
        let on = if parts.is_empty() { String::new() } else { format!(" on {}", parts.join(" ")) };
        one_line(&format!("{}{on}", result.scenario))
    }
}

fn add_once(labels: &mut Vec<String>, label: &str) {
    if !labels.iter().any(|other| other == label) {
        labels.push(label.to_owned());
    }
}
