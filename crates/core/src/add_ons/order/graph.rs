//! Which resources wait for which: as the state has it, and with the needs that it lacks.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::Need;
use crate::hcl::Address;
use crate::modules::target::Target;

/// One instance of a resource or a data source in a state.
#[derive(Clone, Debug, Default)]
pub struct Resource {
    pub address: String,
    pub resource_type: String,
    pub attributes: Value,
    /// The blocks that the engine applies before it. The state has none for a data source.
    pub dependencies: BTreeSet<String>,
}

/// An address without its instance keys, as the state names a dependency.
pub fn block_of(address: &str) -> String {
    Address::parse(address).map_or_else(|| address.to_owned(), |address| address.to_string())
}

/// For each instance, the instances that come directly before it.
#[derive(Clone, Debug, Default)]
pub struct Graph(BTreeMap<String, BTreeSet<String>>);

impl Graph {
    pub fn of<'a>(resources: impl IntoIterator<Item = &'a Resource> + Clone) -> Self {
        let mut instances = BTreeMap::<_, Vec<_>>::new();
        for resource in resources.clone() {
            let instance = (&resource.address, Target::parse(&resource.address));
            instances.entry(block_of(&resource.address)).or_default().push(instance);
        }
        let mut graph = Self::default();
        for resource in resources {
            let own = Target::parse(&resource.address);
            let before = graph.0.entry(resource.address.clone()).or_default();
            for (address, other) in resource.dependencies.iter().filter_map(|block| instances.get(block)).flatten() {
                // The state names only the block, and the engine keeps the instances of one module apart.
                if !own.as_ref().zip(other.as_ref()).is_some_and(|(own, other)| own.is_in_a_sibling_of(other)) {
                    before.insert((*address).clone());
                }
            }
        }
        graph
    }

    /// The graph as it would be if these needs had their dependencies.
    pub fn with<'a>(&self, needs: impl IntoIterator<Item = &'a Need>) -> Self {
        let mut graph = self.clone();
        for need in needs {
            graph.0.entry(need.resource.clone()).or_default().insert(need.first.clone());
        }
        graph
    }

    /// All that comes before an instance, directly or not.
    pub fn before(&self, address: &str) -> BTreeSet<&str> {
        let mut found = BTreeSet::new();
        let mut open = vec![address];
        while let Some(next) = open.pop() {
            for earlier in self.0.get(next).into_iter().flatten() {
                if found.insert(earlier.as_str()) {
                    open.push(earlier);
                }
            }
        }
        found
    }

    /// All that comes after an instance, directly or not.
    pub fn after(&self, address: &str) -> BTreeSet<&str> {
        self.0.keys().map(String::as_str).filter(|later| self.waits_for(later, address)).collect()
    }

    pub fn waits_for(&self, later: &str, earlier: &str) -> bool {
        self.0.get(later).is_some_and(|direct| direct.contains(earlier)) || self.before(later).contains(earlier)
    }

    /// The resources of these needs in stages, such that each need's `first` is in an earlier stage than its resource.
    pub fn stages(&self, needs: &[&Need]) -> Vec<Vec<String>> {
        let whole = self.with(needs.iter().copied());
        let mut open: BTreeSet<&str> = needs.iter().flat_map(|need| [&*need.resource, &*need.first]).collect();
        let mut stages = Vec::new();
        while !open.is_empty() {
            let is_free = |address: &&str| {
                let mut before = whole.before(address);
                before.insert(address);
                !needs.iter().any(|need| before.contains(&*need.resource) && open.contains(&*need.first))
            };
            let mut stage: BTreeSet<_> = open.iter().copied().filter(is_free).collect();
            // Suspects can form a circle, of which at most a part is true.
            if stage.is_empty() {
                stage = open.clone();
            }
            open.retain(|address| !stage.contains(address));
            stages.push(stage.into_iter().map(str::to_owned).collect());
        }
        stages
    }
}
