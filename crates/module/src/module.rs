//! A module that is ready to be tested.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use serde_json::Value;
use tfconform_core::error::{Error, InputError, Place};
use tfconform_core::hcl::{Node, quote};
use tfconform_core::input::source::Source;
use tfconform_core::modules::charts::ChartSources;
use tfconform_core::modules::fate::Revision;
use tfconform_core::modules::mock::{Mock, MockValues};
use tfconform_core::modules::moves::Moves;
use tfconform_core::object::{ObjectId, text};
use tfconform_core::scenario::{Surroundings, setup_objects};

use crate::constants::Constants;
use crate::edition::Edition;
use crate::inputs::Inputs;
use crate::variables::{Values, variables};
use crate::{Earlier, Request, Trial, TrialKind, all_or_errors, connection, copy, mocks, moved, revision, trials};

const BUILT_IN_NAMESPACES: [&str; 4] = ["default", "kube-node-lease", "kube-public", "kube-system"];

#[derive(Debug)]
pub struct Module {
    /// Its folder or its only file, as messages name it.
    pub name: String,
    pub request: Request,
    /// What the user should know about how the module was read.
    pub notes: Vec<String>,
    pub(crate) present: Edition,
    pub(crate) earlier: Option<Edition>,
    pub(crate) revision: Revision,
    pub(crate) moves: Moves,
    /// Without the values of `--mocks` and the arrangements, which it takes an engine to work out.
    pub(crate) surroundings: Arc<Surroundings>,
    /// The trial of each set of inputs alone.
    pub(crate) bases: Vec<Trial>,
    /// The objects to create first, namespaces before their contents.
    pub(crate) setup: Vec<Value>,
    /// The `import` blocks whose objects are among those.
    pub(crate) imports: String,
    /// Those that take over an object from a resource of the earlier revision.
    pub(crate) migrations: String,
}

/// What a scenario was made from.
#[derive(Clone, Debug)]
pub struct ModuleTrial {
    pub module: Arc<Module>,
    pub trial: Trial,
}

impl Module {
    /// Reads a module, and returns its trials.
    pub fn read(source: &dyn Source, request: &Request, from: Option<&Earlier<'_>>) -> Result<Vec<ModuleTrial>, Error> {
        let mut present = Edition::read(source, request)?;
        all_or_errors(mocks::stray_targets(&request.mocks, &present.tree))?;
        let mut earlier = from.map(|from| Edition::read(from.source, &from.request(request))).transpose()?;
        let declared = earlier.iter().chain([&present]).flat_map(|it| variables(&it.as_written)).collect();
        let written = variables(&present.as_written);
        let mut inputs = Inputs::read(source, request, &declared, [&present.variables, &written])?;
        let (mut trials, limits) = trials::of(&inputs, &present, request);
        inputs.notes.extend(limits);
        if let Some((from, earlier)) = from.zip(earlier.as_ref()) {
            trials.extend(revision::trials(from, request, [earlier, &present], &mut inputs)?);
        }

        let given: BTreeSet<&str> = inputs.sets.iter().flat_map(|set| set.values.values()).map(|it| &**it).collect();
        let edited = trials.iter().flat_map(|trial| &trial.steps).flat_map(|edits| edits.values().flatten());
        let given: Vec<&str> = given.into_iter().chain(edited.map(|it| &**it)).collect();
        present.copy = copy::make(source, [&present.tree, &present.as_written], &given, &request.absolute, request)?;
        if let Some((from, earlier)) = from.zip(earlier.as_mut()) {
            earlier.copy =
                copy::make(from.source, [&earlier.tree, &earlier.as_written], &given, &request.absolute, request)?;
        }

        let mut notes = std::mem::take(&mut inputs.notes);
        if let Some(from) = request.from.as_ref().filter(|_| earlier.is_none()) {
            notes.push(format!("{from} has no module in {}, so there is nothing to start from", request.name()));
        }
        let setup = read_setup(source, request, &mut notes)?;
        let first = inputs.sets.first().map(|set| set.values.clone()).unwrap_or_default();
        let module = Arc::new(Self {
            name: request.name(),
            request: request.clone(),
            revision: revision::describe(request, earlier.as_ref(), &present),
            moves: moved::of(&present.as_written),
            surroundings: Arc::new(surroundings(request, earlier.as_ref(), &present)),
            bases: trials.iter().filter(|trial| trial.kind == TrialKind::Fresh).cloned().collect(),
            imports: imports(&present, &first, &setup, &mut notes),
            migrations: revision::migrations(&present),
            notes,
            setup,
            present,
            earlier,
        });
        Ok(trials.into_iter().map(|trial| ModuleTrial { module: module.clone(), trial }).collect())
    }

    /// The absolute path of its folder.
    pub fn folder(&self) -> &Path {
        &self.present.tree.root
    }

    pub fn is_sensitive(&self, input: &str) -> bool {
        // An input that only served the connection is no longer among them, and may be a credential.
        self.present.variables.get(input).is_none_or(|variable| variable.is_sensitive)
    }

    /// The revision that a trial applies at a step, which counts from 0.
    pub(crate) fn edition_at(&self, trial: &Trial, step: usize) -> &Edition {
        self.earlier.as_ref().filter(|_| step == 0 && trial.is_of_revisions()).unwrap_or(&self.present)
    }
}

fn surroundings(request: &Request, earlier: Option<&Edition>, present: &Edition) -> Surroundings {
    let mut mocks = BTreeMap::<_, Mock>::new();
    for mock in [present].into_iter().chain(earlier).flat_map(|edition| &edition.mocks) {
        mocks.entry(&mock.name).or_insert_with(|| mock.clone()).types.extend(mock.types.iter().cloned());
    }
    let mut mocks: Vec<_> = mocks.into_values().collect();
    for old in earlier.iter().flat_map(|edition| &edition.mocks) {
        if mocks.iter().any(|it| it.name == old.name && it.ranges != old.ranges) {
            // What is installed in the folder is the present revision's.
            mocks.push(Mock { is_earlier: true, installed: None, ..old.clone() });
        }
    }
    Surroundings {
        mocks,
        mock_values: MockValues::default(),
        chart_sources: ChartSources(request.sources.clone()),
        arrangements: Vec::new(),
        on_demand: BTreeSet::new(),
        workspace: request.workspace.clone(),
        kept_settings: connection::KEPT,
        has_outputs: present.as_written.is_a_root(),
        wanted: present.wanted.clone(),
        wanted_earlier: earlier.map(|edition| edition.wanted.clone()).unwrap_or_default(),
    }
}

fn read_setup(source: &dyn Source, request: &Request, notes: &mut Vec<String>) -> Result<Vec<Value>, InputError> {
    let mut objects = Vec::new();
    for path in &request.setup {
        let document = source.document(path)?;
        let written = document.parse_all().map_err(InputError::without_text)?;
        objects.extend(setup_objects(written).map_err(|error| error.at(&Place::file(&document.name)))?);
    }
    let (namespaces, contents): (Vec<_>, Vec<_>) = objects.into_iter().partition(|it| it["kind"] == "Namespace");
    let mut missing: BTreeSet<_> = contents.iter().map(|it| text(it, "/metadata/namespace").to_owned()).collect();
    missing.retain(|name| {
        !name.is_empty()
            && !BUILT_IN_NAMESPACES.contains(&name.as_str())
            && !namespaces.iter().any(|it| text(it, "/metadata/name") == name)
    });
    notes.extend(missing.iter().map(|name| format!("Creating the namespace {name}, which the setup objects are in")));
    let empty = missing.iter().map(|name| ObjectId::of_namespace(name).empty_object());
    Ok(empty.chain(namespaces).chain(contents).collect())
}

/// Keeps the `import` blocks whose objects are among `setup`, and says that the others are left out.
fn imports(edition: &Edition, inputs: &Values, setup: &[Value], notes: &mut Vec<String>) -> String {
    let (root, mut kept) = (edition.as_written.root(), String::new());
    let constants = Constants::of(root, inputs);
    let is_there = |id: &String| {
        setup.iter().any(|it| {
            id.split(['/', ',', '=']).any(|word| word == text(it, "/metadata/name"))
                && (it["kind"] != "Namespace" || !id.contains('/'))
        })
    };
    for (file, block) in root.blocks("import") {
        let to = block.child("to").and_then(Node::reference);
        let id = block.child("id").and_then(|it| constants.text(&it.expression())).filter(is_there);
        match to.zip(id) {
            Some((to, id)) => kept += &format!("import {{\n  to = {to}\n  id = {}\n}}\n", quote(&id)),
            None => {
                let place = file.place(block);
                notes.push(format!("Skipping the import at {place}, since --setup does not give its object"));
            }
        }
    }
    kept
}
