//! The parts of a module that would run code on this machine. They stop a scenario only if its plan has them.

use std::path::PathBuf;

use serde_json::Value;

use super::tree::Tree;
use tfconform_core::error::{InputError, Place};
use tfconform_core::executor::FreshPlan;
use tfconform_core::hcl::{Address, File, Node};
use tfconform_core::object::is_zero;

/// A provisioner or a post-renderer.
#[derive(Clone, Debug)]
pub(crate) struct Hook {
    /// The type and the name of its resource.
    resource: Vec<String>,
    /// The calls that lead to its module are any that end in this folder.
    folder: PathBuf,
    is_provisioner: bool,
    place: Place,
}

/// In JSON syntax the name of the block that `dynamic` makes is a key below it.
fn is_postrender(node: &Node) -> bool {
    node.child("postrender").filter(|_| node.name == "dynamic").unwrap_or(node).effective_name() == "postrender"
}

/// The helm provider runs nothing for an empty path. Of an object's keys that are the same, the last counts, and a
/// computed one may be any.
fn may_render(node: &Node) -> bool {
    let is_harmless = |setting: &Node| match setting.name.as_str() {
        "binary_path" => setting.string() == Some(""),
        name => name == "args",
    };
    let has_an_empty_path = node.child("binary_path").is_some() && node.children.iter().all(is_harmless);
    is_postrender(node) && !has_an_empty_path
}

/// The same for a `postrender` as the provider gets it: an object, or a list of blocks.
fn has_a_program(postrender: &Value) -> bool {
    match postrender {
        Value::Array(blocks) => blocks.iter().any(has_a_program),
        Value::Object(_) => !is_zero(&postrender["binary_path"]),
        unknown_or_null => !unknown_or_null.is_null(),
    }
}

pub(crate) fn has_a_post_renderer(hooks: &[Hook]) -> bool {
    hooks.iter().any(|hook| !hook.is_provisioner)
}

fn has_type(block: &Node, wanted: &str) -> bool {
    block.labels().first().is_some_and(|kind| kind == wanted)
}

/// Takes the provisioners out, and returns the hooks. What would run as early as the plan is an error.
pub(crate) fn disarm(tree: &mut Tree) -> (Vec<Hook>, Vec<InputError>) {
    let (mut hooks, mut errors) = (Vec::new(), Vec::new());
    for (path, folder) in &tree.folders {
        for (file, block) in folder.nodes() {
            errors.extend(at_plan(file, block));
            let own = block
                .children
                .iter()
                .filter(|it| it.name == "provisioner" || (is_postrender(it) && has_type(block, "helm_release")));
            hooks.extend(own.filter(|_| block.name == "resource").map(|it| Hook {
                resource: block.labels().to_vec(),
                folder: path.clone(),
                is_provisioner: it.name == "provisioner",
                place: file.place(it),
            }));
        }
    }
    // With its `manifest` experiment, the helm provider runs a post-renderer at plan.
    let has_renderer = has_a_post_renderer(&hooks);
    for folder in tree.folders.values_mut() {
        folder.remove(|trail| match trail {
            [block, setting] if block.name == "provider" => has_renderer && setting.name == "experiments",
            [block, setting] => matches!(&*block.name, "resource" | "removed") && setting.name == "provisioner",
            _ => false,
        });
    }
    (hooks, errors)
}

fn at_plan(file: &File, block: &Node) -> Option<InputError> {
    let scoped = block.children.iter().filter(|_| block.name == "check");
    let runs = |it: &&Node| {
        has_type(it, "local_command") || (has_type(it, "helm_template") && it.children.iter().any(may_render))
    };
    let found = scoped.chain([block]).filter(|it| it.name != "variable" && it.name != "output").find(runs)?;
    Some(
        InputError::new(format!("{} would run code on this machine", found.symbol())).hint(HINT).at(&file.place(found)),
    )
}

const HINT: &str = "give --allow-code if it is safe to run many times";

/// Says which hook a plan from no state would run, if any.
pub(crate) fn in_plan(tree: &Tree, hooks: &[Hook], plan: &FreshPlan) -> Option<String> {
    let has_renderer = plan.blocks.iter().any(|block| has_a_program(&block.config["postrender"]));
    let runs = |hook: &Hook, address: &str| {
        let Address { modules, resource_type, name, .. } = Address::parse(address)?;
        let folder = modules.iter().try_fold(&tree.root, |at, call| tree.folders.get(at)?.calls.get(call))?;
        let what = if hook.is_provisioner { "provisioner" } else { "post-renderer" };
        (*folder == hook.folder && hook.resource == [resource_type, name] && (hook.is_provisioner || has_renderer))
            .then(|| format!("the {what} of {address} at {} would run code on this machine; {HINT}", hook.place))
    };
    hooks.iter().find_map(|hook| plan.call.changes.iter().find_map(|change| runs(hook, &change.address)))
}

#[cfg(test)]
mod tests {
    use rstest::rstest;
    use serde_json::{Value, json};
    use tfconform_core::plan::attribute::UNKNOWN;

    #[rstest]
    #[case(json!([{"binary_path": "", "args": ["a"]}]), false)]
    #[case(json!({"binary_path": ""}), false)]
    #[case(Value::Null, false)]
    #[case(json!([{"binary_path": "./render"}]), true)]
    #[case(json!({"binary_path": UNKNOWN}), true)]
    #[case(json!(UNKNOWN), true)]
    fn a_post_renderer_is_code_unless_its_path_is_empty(#[case] postrender: Value, #[case] is_code: bool) {
        assert_eq!(super::has_a_program(&postrender), is_code);
    }
}
