//! What a hints file can say about a field.

use serde::Deserialize;
use serde_json::{Map, Value};

use crate::case_type::CaseType;
use crate::schema::pattern::Pattern;

/// What is known about the fields that match `at`. A later hint overrides an earlier one key by key.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Hint {
    pub(crate) at: Pattern,
    /// Valid values, of which the first should not be the default. For a list or map, its elements.
    pub(crate) values: Option<Vec<Value>>,
    /// More values, each of which gets a case of its own. One that is refused is no finding.
    pub(crate) particular: Option<Vec<Value>>,
    /// The members of its enum, between which it is changed.
    pub(crate) members: Option<Vec<Value>>,
    /// Values that a careless comparison takes for the same. It is changed from each to the next.
    pub(crate) nearly_equal: Option<Vec<Value>>,
    /// It gets no bounds and no transitions, because they would disturb the cluster.
    pub(crate) ordinary_only: Option<bool>,
    /// The keys of a map.
    pub(crate) keys: Option<Vec<String>>,
    /// Optional children that a valid block must have.
    pub(crate) needs: Option<Vec<String>>,
    /// Those of `needs` that the API does not ask for, so that a create which fails without them is the provider's fault.
    pub(crate) valid_without: Option<Vec<String>>,
    /// Children of which a valid block has exactly one; `*` stands for every other child block.
    pub(crate) one_of: Option<Vec<String>>,
    /// The children to choose from where the block would be empty.
    pub(crate) prefer: Option<Vec<String>>,
    /// Other fields to set along with this one, by paths from its parent.
    pub(crate) with: Option<Map<String, Value>>,
    /// More such fields for the optional checks alone, in whose presence an unplanned value would matter.
    pub(crate) checked_with: Option<Map<String, Value>>,
    /// Kubernetes objects that must exist first.
    pub(crate) setup: Option<Vec<Value>>,
    /// The field cannot be taken out once `with` is set.
    pub(crate) keep: Option<bool>,
    /// The field is required, and still gets cases, which change it and never take it out.
    pub(crate) vary: Option<bool>,
    /// Whether `neighbours` and `recovery` are checked on the field's updates.
    pub(crate) update_checks: Option<bool>,
    /// The block is not tried empty, because that would disturb the cluster.
    pub(crate) never_empty: Option<bool>,
    /// One block or element is all that is valid, whatever the provider's schema allows.
    pub(crate) single: Option<bool>,
    /// The block's children do not affect each other, so their cases may share an object.
    pub(crate) independent: Option<bool>,
    /// The field's cases share objects only with those of the same group. This saves time where a field forces a
    /// replacement, after which its neighbours would have to run again.
    pub(crate) group: Option<String>,
    /// The fields of a type that have one name here are handled by the same code, so they count as copies of one field.
    pub(crate) same_code: Option<String>,
    /// What the field's cases cannot share with others.
    pub(crate) own: Option<Isolation>,
    /// The sibling whose number has to go up for a change to this write-only attribute to be sent.
    pub(crate) revised_by: Option<String>,
    /// The kind of case without which the field is skipped, so that a gate made before it was swept stays green.
    pub(crate) case: Option<CaseType>,
    /// Why the field, and all below it, cannot be swept.
    pub(crate) skip: Option<String>,
}

/// What a case cannot share with another.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Eq, PartialOrd, Ord)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Isolation {
    Block,
    Object,
    Cluster,
}

impl Hint {
    pub(crate) fn overlay(&mut self, other: &Self) {
        macro_rules! take {
            ($($key:ident),*) => { $(if other.$key.is_some() { self.$key.clone_from(&other.$key); })* };
        }
        take!(
            values,
            particular,
            members,
            nearly_equal,
            ordinary_only,
            keys,
            needs,
            valid_without,
            one_of,
            prefer,
            with,
            checked_with,
            setup,
            keep,
            vary,
            update_checks,
            never_empty,
            single,
            independent,
            group,
            same_code,
            own,
            revised_by,
            case,
            skip
        );
    }

    pub(crate) fn needs(&self, child: &str) -> bool {
        self.needs.iter().flatten().any(|name| name == child)
    }
}
