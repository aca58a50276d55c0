//! Copies of all that one trial needs, with which it can be run on another machine. Nothing in them is masked.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use tfconform_core::hcl::relative;

use crate::copy::is_generated;
use crate::edition::Edition;
use crate::inputs::SetKind;
use crate::scenarios::inputs_text;
use crate::tree::PACKAGES;
use crate::{ModuleTrial, TrialKind};

/// Each path starts at the bundle's folder.
#[derive(Debug, Default)]
pub struct Bundle {
    pub files: BTreeMap<PathBuf, Vec<u8>>,
    /// The module's folder, or its only file.
    pub module: PathBuf,
    pub earlier: Option<PathBuf>,
    pub var_files: Vec<PathBuf>,
    pub setup: Option<PathBuf>,
}

impl Bundle {
    pub fn of(ModuleTrial { module, trial }: &ModuleTrial) -> Self {
        let mut bundle = Self::default();
        let root = bundle.add(&module.present, "module");
        bundle.module = module.request.only_file.iter().fold(root.clone(), |folder, file| folder.join(file));
        bundle.earlier =
            module.earlier.as_ref().filter(|_| trial.is_of_revisions()).map(|it| bundle.add(it, "earlier"));

        // A set's name gives the scenarios their ids.
        let mut sets = vec![(trial.set.name.as_str(), inputs_text(&module.present, &trial.set.values))];
        if let TrialKind::Change(next) = &trial.kind {
            sets.push((next, inputs_text(&module.present, &trial.values(1))));
        }
        if trial.is_of_revisions() {
            let values = trial.values(0).into_iter().chain(trial.values(1));
            sets = vec![(
                &trial.set.name,
                values.collect::<BTreeMap<_, _>>().iter().map(|(name, it)| format!("{name} = {it}\n")).collect(),
            )];
        }
        for (name, text) in sets {
            let path = match trial.set.kind {
                SetKind::Defaults => root.join("terraform.tfvars"),
                SetKind::Given | SetKind::Found => PathBuf::from(format!("{name}.tfvars")),
            };
            bundle.var_files.extend((trial.set.kind != SetKind::Defaults).then(|| path.clone()));
            bundle.files.insert(path, text.into());
        }
        if !module.setup.is_empty() {
            let text: String = module.setup.iter().map(|object| format!("---\n{object:#}\n")).collect();
            bundle.files.insert("setup.yaml".into(), text.into());
            bundle.setup = Some("setup.yaml".into());
        }
        bundle
    }

    /// Adds a revision's copy, without the files that it does not mention, such as a key that lies beside it. Returns
    /// the folder of its root module.
    fn add(&mut self, edition: &Edition, folder: &str) -> PathBuf {
        let (copy, project) = (&edition.copy, &edition.copy.project);
        let is_wanted = |path: &Path| {
            let mut below =
                path.ancestors().take_while(|it| !project.modules.keys().any(|module| module.starts_with(it)));
            path.starts_with(PACKAGES) || copy.originals.contains_key(path) || below.any(|it| copy.mentions.has(it))
        };
        let wanted: Vec<_> = project.files.iter().filter(|(path, _)| is_wanted(path) && !is_generated(path)).collect();
        let has_all = |top: &&Path| wanted.iter().all(|(path, _)| path.starts_with(top));
        let top = project.root.ancestors().skip(1).find(has_all).unwrap_or(Path::new("/"));
        let place = |path: &Path| Path::new(folder).join(relative(top, path));
        self.files.extend(wanted.iter().map(|(path, content)| (place(path), content.bytes.to_vec())));
        for (path, text) in &copy.requirements {
            self.files.insert(place(path).with_file_name("tfconform-versions.tf"), text.clone().into());
        }
        place(&project.root)
    }
}
