//! What the providers' schemas and the engines' errors do not say about secrets by themselves.

/// The types that make objects of any kind, so that only what they send shows whether one is a Secret.
pub(super) const MAKE_ANY_KIND: [&str; 4] =
    ["kubernetes_manifest", "kubectl_manifest", "helm_release", "helm_template"];

/// The attributes that hold a Secret's data. Not every version of the provider marks each of them.
pub(super) const SECRET_DATA: [(&str, &str); 5] = [
    ("kubernetes_secret", "data"),
    ("kubernetes_secret", "binary_data"),
    ("kubernetes_secret_v1", "data"),
    ("kubernetes_secret_v1", "binary_data"),
    ("kubernetes_secret_v1_data", "data"),
];

/// This type marks every manifest as sensitive, with a secret in it or not.
pub(super) const MARKS_EVERY_MANIFEST: &str = "kubectl_manifest";
pub(super) const MANIFEST_ATTRIBUTES: [&str; 3] = ["yaml_body", "yaml_incluster", "live_manifest_incluster"];
/// Its own form of secret: the dotted paths of the manifest's fields that it hides.
pub(super) const HIDDEN_FIELDS: &str = "sensitive_fields";

/// Whether an attribute is marked only because every manifest is. `names` lead to it.
pub(super) fn is_marked_wholesale(resource_type: &str, names: &[String]) -> bool {
    resource_type == MARKS_EVERY_MANIFEST && names.first().is_some_and(|it| MANIFEST_ATTRIBUTES.contains(&it.as_str()))
}

/// How the summaries of those errors of the engines begin whose details have a value only between double quotes.
/// The engines give their errors no code. Any other detail is left out, but for a message that is written out in full.
pub(super) const QUOTING_ERRORS: [&str; 21] = [
    "Attempt to ",
    "Cannot import ",
    "Cycle: ",
    "Incorrect attribute value type",
    "Inconsistent conditional result types",
    "Insufficient ",
    "Invalid count argument",
    "Invalid data source",
    "Invalid for_each argument",
    "Invalid index",
    "Invalid reference",
    "Invalid resource type",
    "Invalid template interpolation value",
    "Invalid value for input variable",
    "Missing ",
    "Move",
    "Plugin ",
    "Provider ",
    "Reference to undeclared ",
    "Too many ",
    "Unsupported ",
];
