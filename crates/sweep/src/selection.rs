//! Decides what a sweep covers: the targets, in order, and the cases of each that fall to this shard.

use std::collections::{BTreeMap, BTreeSet};

use crate::cases::build;
use crate::cases::config::{ASIDE, Aside, Body, DEPENDS_ON, Item};
use crate::cases::target::{Beside, Situation};
use crate::schema::hints::SharedObject;
use serde_json::Map;
use serde_json::Value;
use tfconform_core::error::{InputError, Place, suggest};
use tfconform_core::fields::OpenApi;
use tfconform_core::input::yaml::Document;
use tfconform_core::invariant::Checks;
use tfconform_core::object::{items, text};

use crate::case_type::CaseType;
use crate::cases::case::{Case, CaseKind};
use crate::cases::crd::Definition;
use crate::cases::file_name::{digest, file_safe};
use crate::cases::generate::Generator;
use crate::cases::target::Target;

use crate::causes::reduce;
use crate::schema::field::Field;
use crate::schema::hints::{BUILT_IN, Hints};
use crate::schema::openapi;
use crate::schema::pattern::Pattern;
use crate::schema::provider::Declared;
use crate::search::coverage::TargetCoverage;

/// What the user asked for, read and checked.
#[derive(Clone)]
pub struct Selection {
    resources: Vec<String>,
    /// With none, every field is wanted.
    pub fields: Vec<Pattern>,
    pub case_types: BTreeSet<CaseType>,

    pub checks: Checks,
    /// Whether every copy of a pod spec is changed down to its leaves.
    pub is_deep: bool,
    /// Of the random sequences.
    pub seed: u64,
    /// Whether a known-failures file judges the results. A part of a sweep then has only cases that the whole has.
    pub is_gated: bool,
    /// The ids of the known failures.
    pub(crate) known: BTreeSet<String>,
    /// By type, what only the new build of a comparison has. If it is given, nothing else is wanted.
    additions: Option<BTreeMap<String, Addition>>,
    custom: Vec<Target>,
    pub(crate) hints: Hints,
}

#[derive(Clone)]
pub(crate) struct Addition {
    /// The paths of its optional fields.
    pub(crate) fields: BTreeSet<Vec<String>>,
    pub(crate) is_whole_type: bool,
}

/// A target with the work that there is to do on it.
pub(crate) struct TargetPlan {
    pub(crate) target: Target,
    pub(crate) coverage: TargetCoverage,
    pub(crate) cases: Vec<Case>,
    /// The cases that a sweep of all fields would add.
    pub(crate) unselected: Vec<Case>,
}

impl Selection {
    pub fn parse(resources: &[String], crds: &[Document], hint_files: &[Document]) -> Result<Self, InputError> {
        let (mut hints, mut own) = (Hints::default(), Hints::default());
        for (name, text) in BUILT_IN {
            hints.extend(Document::new(name, text).parse()?);
        }
        for file in hint_files {
            let more = file.parse::<Option<Hints>>()?.unwrap_or_default();
            own.extend(more.clone());
            hints.extend(more);
        }
        let mut custom: Vec<Target> = Vec::new();
        for document in crds {
            for target in custom_targets(document, &hints, &own).map_err(|it| it.at(&Place::file(&document.name)))? {
                if custom.iter().any(|other| other.label == target.label) {
                    let error = InputError::new(format!("{} is given twice", target.label));
                    return Err(error.hint("sweep kinds of one name apart").at(&Place::file(&document.name)));
                }
                custom.push(target);
            }
        }
        Ok(Self {
            resources: resources.to_vec(),
            fields: Vec::new(),
            case_types: CaseType::BASIC.into(),

            checks: Checks::default(),
            is_deep: false,
            seed: 0,
            is_gated: false,
            known: BTreeSet::new(),
            additions: None,
            custom,
            hints,
        })
    }

    /// The selection in words, which the shards of one sweep share.
    pub fn describe(&self) -> String {
        let names = self.resources.iter().chain(self.custom.iter().map(|target| &target.label));
        let words: BTreeSet<_> = names.cloned().chain(self.fields.iter().map(Pattern::to_string)).collect();
        let kinds = self.case_types.iter().filter(|it| !CaseType::BASIC.contains(it)).map(|kind| format!("+{kind}"));
        words.into_iter().chain(kinds).chain(self.is_deep.then(|| "+deep".to_owned())).collect::<Vec<_>>().join(" ")
    }

    /// The resource types to sweep, in order: those asked for, or with nothing asked for, all that are current.
    pub(crate) fn types(&self, declared: &BTreeMap<String, Declared>) -> Result<Vec<String>, InputError> {
        let needed = self.resources.iter().chain(self.custom.iter().map(|target| &target.r#type));
        if let Some(unknown) = needed.into_iter().find(|name| !declared.contains_key(*name)) {
            let error = InputError::new(format!("the provider has no resource type `{unknown}`"));
            return Err(error.hint(suggest(unknown, declared.keys().map(String::as_str))));
        }
        let is_current = |name: &String| {
            let main = self.hints.base(name).map(|(_, base)| &base.r#type);
            !declared[name].deprecated && main.is_none_or(|main| main == name || !declared.contains_key(main))
        };
        let everything = self.resources.is_empty() && self.custom.is_empty();
        let wanted = |name: &&String| if everything { is_current(name) } else { self.resources.contains(name) };
        let mut types: Vec<String> = declared.keys().filter(wanted).cloned().collect();
        types.sort_by_key(|name| self.hints.base(name).map_or(usize::MAX, |(position, _)| position));
        let is_used = |pattern: &&Pattern| {
            let has_match = |it: &Target| it.root.optional_paths().iter().any(|path| names(pattern, &it.label, path));
            types.iter().any(|name| has_match(&self.target(name, &declared[name], None)))
                || self.custom.iter().any(has_match)
        };
        match self.fields.iter().find(|pattern| !is_used(pattern)) {
            Some(unused) => Err(InputError::new(format!("--field {unused} matches no optional field"))
                .hint("it is matched against the end of a field's path, such as `container.resources`")),
            None => Ok(types),
        }
    }

    /// Adds the types in which a failure is known. They get no cases of their own, and are there so that a cause keeps
    /// the id that it has in the first type which shows it.
    pub(crate) fn with_blessed_types(
        &self,
        mut types: Vec<String>,
        declared: &BTreeMap<String, Declared>,
    ) -> Vec<String> {
        for (name, _) in self.known.iter().filter_map(|id| id.split_once('.')) {
            if declared.contains_key(name) && !types.iter().any(|it| it == name) {
                types.push(name.to_owned());
            }
        }
        types.sort_by_cached_key(|name| (self.hints.base(name).map_or(usize::MAX, |(at, _)| at), name.clone()));
        types
    }

    /// The selection of only what is new among these types.
    pub(crate) fn of_additions(&self, types: Vec<String>, additions: BTreeMap<String, Addition>) -> Self {
        let mut selection = Self {
            resources: types,
            fields: Vec::new(),
            custom: Vec::new(),
            additions: Some(additions),
            ..self.clone()
        };
        selection.case_types.remove(&CaseType::Sequence);
        selection
    }

    /// Whether the field at `path`, or with an empty path the whole type, is new or lies inside what is.
    pub(crate) fn is_addition(&self, label: &str, path: &[String]) -> bool {
        let addition = self.additions.as_ref().and_then(|all| all.get(label));
        addition.is_some_and(|it| it.is_whole_type || it.fields.iter().any(|field| path.starts_with(field)))
    }

    pub(crate) fn types_with_additions(&self) -> Vec<String> {
        self.additions.iter().flat_map(BTreeMap::keys).cloned().collect()
    }

    pub(crate) fn leave_out_sequences(&mut self) {
        self.case_types.retain(|it| !CaseType::SEQUENCES.contains(it));
    }

    /// With no type and no custom resource asked for, every type is wanted.
    pub(crate) fn wants_type(&self, label: &str) -> bool {
        (self.resources.is_empty() && self.custom.is_empty())
            || self.resources.iter().any(|it| it == label)
            || self.custom.iter().any(|it| it.label == label)
    }

    pub(crate) fn wants_field(&self, label: &str, path: &[String]) -> bool {
        match &self.additions {
            Some(_) => self.is_addition(label, path),
            None => self.fields.is_empty() || self.fields.iter().any(|pattern| names(pattern, label, path)),
        }
    }

    /// Where the API server serves the OpenAPI document for a resource type, if the hints name its kind.
    pub(crate) fn openapi_path(&self, name: &str) -> Option<String> {
        Some(openapi::locate(self.hints.base(name)?.1.kind.as_deref()?)?.0)
    }

    /// Lays what OpenAPI and the hints know over a resource type.
    pub(crate) fn target(&self, name: &str, declared: &Declared, api: Option<&OpenApi>) -> Target {
        let base = self.hints.base(name).map(|(_, base)| base);
        let mut root = declared.root.clone();
        let kind = base.and_then(|base| openapi::locate(base.kind.as_deref()?)).map(|(_, kind)| kind);
        if let Some((api, kind)) = api.zip(kind) {
            openapi::annotate(api, kind, &mut root, &self.hints);
        }
        self.hints.annotate(base.map_or(name, |base| &base.r#type), &mut root);
        root.hint.case = base.and_then(|base| base.case).or(root.hint.case);
        self.skip_other_kinds(&mut root);
        let mut target = Target::new(name, name, root, base.map(|base| base.base.clone()));
        let waiting = self.hints.waiting.get(base.map_or(name, |base| &base.r#type));
        target.waiting = waiting.into_iter().flatten().map(|given| build::base(&target.root, given)).collect();
        target.files = base.map(|base| base.files.clone()).unwrap_or_default();
        target.kind = base.and_then(|base| base.kind.clone());
        target.is_served = kind.is_none_or(|kind| api.is_some_and(|api| api.of_kind(kind).is_some()));
        target
    }

    /// For each other type that can edit an object which this one can, a resource that does so after it.
    pub(crate) fn beside(&self, name: &str, declared: &BTreeMap<String, Declared>) -> Vec<Beside> {
        let body = |name: &str, given: &Map<String, Value>| {
            Some(build::base(&self.target(name, declared.get(name)?, None).root, given))
        };
        let pairs = self.hints.shared.iter().flat_map(|shared| shared.editors.iter().map(move |other| (shared, other)));
        let pair = |(shared, (other, given)): (&SharedObject, (&String, &Map<String, Value>))| {
            let mut own = body(name, shared.editors.get(name).filter(|_| other != name)?)?;
            own.0.insert(DEPENDS_ON.to_owned(), Item::After(other.clone(), body(other, given)?));
            Some(Beside { other: other.clone(), body: own, object: shared.object.clone() })
        };
        pairs.filter_map(pair).collect()
    }

    /// Those that the hints give for a type, and a move from each of its aliases that the provider has.
    pub(crate) fn situations(&self, target: &Target, declared: &BTreeMap<String, Declared>) -> Vec<Situation> {
        let base = self.hints.base(&target.r#type).map(|(_, base)| base);
        let with = |mut body: Body, aside: Aside| {
            body.0.insert(ASIDE.to_owned(), Item::Aside(aside));
            body
        };
        let mut all = Vec::new();
        for given in
            self.hints.situations.iter().filter(|it| it.r#type == *base.map_or(&target.r#type, |it| &it.r#type))
        {
            let mut bodies: Vec<Body> = given.steps.iter().map(|step| build::base(&target.root, step)).collect();
            if let Some(settings) = &given.settings {
                let block = Body(settings.iter().map(|(name, it)| (name.clone(), Item::Value(it.clone()))).collect());
                bodies = bodies.into_iter().map(|body| with(body, Aside::Settings(block.clone()))).collect();
            }
            if !bodies.is_empty() {
                all.push(Situation { name: given.name.clone(), bodies, setup: given.setup.clone(), is_move: false });
            }
        }
        let aliases = base.filter(|base| base.r#type == target.r#type).map_or(&[][..], |base| &base.aliases);
        for (alias, own) in aliases.iter().filter_map(|alias| declared.get_key_value(alias)) {
            let before = with(self.target(alias, own, None).base(), Aside::As(alias.clone()));
            let after = with(target.base(), Aside::MovedFrom(alias.clone()));
            let setup = target.root.hint.setup.clone().unwrap_or_default();
            all.push(Situation {
                name: format!("moved-from-{alias}"),
                bodies: vec![before, after],
                setup,
                is_move: true,
            });
        }
        all
    }

    /// Skips each field that needs a kind of case which this sweep does not have.
    fn skip_other_kinds(&self, field: &mut Field) {
        match field.hint.case.filter(|it| !self.case_types.contains(it)) {
            Some(needed) => field.hint.skip = Some(format!("it is swept only with --case {needed}")),
            None => field.children_mut().iter_mut().for_each(|child| self.skip_other_kinds(child)),
        }
    }

    /// Adds the custom resources to `targets`, and keeps of each the fields whose digest `in_shard` accepts.
    pub(crate) fn plans(&self, targets: Vec<Target>, in_shard: impl Fn(u64) -> bool) -> Vec<TargetPlan> {
        let [mut of_selection, mut of_all] = [(); 2].map(|()| Generator::default());
        let plan = |mut target: Target| {
            (target.checks, target.case_types) = (self.checks.clone(), self.case_types.clone());
            (target.is_deep, target.seed) = (self.is_deep, self.seed);
            let mut paths = target.root.optional_paths();
            let all = paths.len();
            let mut unselected: Vec<_> = paths.iter().flat_map(|path| of_all.cases(&target, path)).collect();
            paths.retain(|path| self.wants_type(&target.label) && self.wants_field(&target.label, path));
            let is_ours = |path: &[String]| in_shard(digest(target.family(path)));
            // Every shard works out every case, so that all agree on which copy of a field gets the cases that only one does.
            let mut cases: Vec<_> = paths.iter().flat_map(|path| of_selection.cases(&target, path)).collect();
            if self.is_gated {
                cases = self.as_in_the_whole(&target, cases, &unselected);
            }
            cases.retain(|case| is_ours(&case.path));
            paths.retain(|path| is_ours(path));
            let is_new = self.additions.is_none() || self.is_addition(&target.label, &[]);
            let coverage = TargetCoverage::new(&target, &paths, is_ours(&[]) && !paths.is_empty() && is_new);
            if self.is_gated && paths.len() < all {
                target.case_types.retain(|it| !CaseType::SEQUENCES.contains(it));
            }
            unselected.retain(|case| !coverage.fields.contains_key(&case.path));
            if self.additions.is_some() && self.case_types.contains(&CaseType::Siblings) {
                target.added = paths;
                let siblings = unselected.extract_if(.., |case| is_beside_an_addition(&target, case));
                cases.extend(siblings.map(|case| Case { has_transitions: false, ..case }));
            }
            TargetPlan { target, coverage, cases, unselected }
        };
        targets.into_iter().chain(self.custom.iter().cloned()).map(plan).collect()
    }

    /// Gives each case the form that it has in the `whole` sweep. One that the whole lacks stays only for a known failure.
    fn as_in_the_whole(&self, target: &Target, cases: Vec<Case>, whole: &[Case]) -> Vec<Case> {
        let mut kept = Vec::new();
        for case in cases {
            let start =
                format!("{}.{}", file_safe(&target.field_name(&case.path)), reduce::word_for(target, &case.kind));
            match whole.iter().find(|it| it.is_like(&case)) {
                Some(in_the_whole) => kept.push(in_the_whole.clone()),
                None if self.known.iter().any(|id| id.starts_with(&start)) => kept.push(case),
                None => {}
            }
        }
        kept
    }
}

/// Whether a case has to run so that its field can hold a value while a new sibling changes.
fn is_beside_an_addition(target: &Target, case: &Case) -> bool {
    let Some((_, block)) = case.path.split_last() else { return false };
    let is_sibling = |path: &Vec<String>| path.len() == case.path.len() && path.starts_with(block);
    case.kind == CaseKind::Values && target.added.iter().any(|path| is_sibling(path) && target.has_update_checks(path))
}

/// Whether a pattern matches a field as reports name it.
fn names(pattern: &Pattern, label: &str, path: &[String]) -> bool {
    pattern.matches(&label.split('.').chain(path.iter().map(String::as_str)).collect::<Vec<_>>())
}

fn custom_targets(document: &Document, hints: &Hints, own: &Hints) -> Result<Vec<Target>, InputError> {
    let objects = document.parse_all::<Value>()?;
    let unlisted = objects.iter().flat_map(|object| std::iter::once(object).chain(items(object, "/items")));
    let target = |object: &Value| {
        let name = text(object, "/metadata/name");
        let unfit =
            |problem: &dyn std::fmt::Display| InputError::new(format!("cannot sweep the CRD `{name}`: {problem}"));
        if text(object, "/apiVersion") != "apiextensions.k8s.io/v1" || name.is_empty() {
            return Err(unfit(&"it needs a name and `apiVersion: apiextensions.k8s.io/v1`"));
        }
        let definition: Definition = serde_json::from_value(object.clone()).map_err(|error| unfit(&error))?;
        let target = definition.target(object, hints, own).ok_or_else(|| unfit(&"no version is served"))?;
        if target.root.optional_paths().is_empty() {
            return Err(unfit(&"its schema has no optional field"));
        }
        Ok(target)
    };
    let definitions = unlisted.filter(|object| text(object, "/kind") == "CustomResourceDefinition");
    let targets = definitions.map(target).collect::<Result<Vec<_>, _>>()?;
    if targets.is_empty() {
        return Err(InputError::new("there is no CustomResourceDefinition in this file"));
    }
    Ok(targets)
}
