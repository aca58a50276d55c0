//! Which blocks are attributes in 4.0.

/// What a block becomes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shape {
    Object,
    Objects,
}

/// The fields of a resource or of a block that change, or that have one inside which does.
#[derive(Clone, Copy)]
pub struct Changes(&'static [Field]);

pub struct Field {
    pub name: &'static str,
    /// `None` if it stays a block.
    pub shape: Option<Shape>,
    pub inner: Changes,
}

const fn block(name: &'static str, inner: &'static [Field]) -> Field {
    Field { name, shape: None, inner: Changes(inner) }
}

const fn object(name: &'static str, inner: &'static [Field]) -> Field {
    Field { name, shape: Some(Shape::Object), inner: Changes(inner) }
}

const fn objects(name: &'static str) -> Field {
    Field { name, shape: Some(Shape::Objects), inner: Changes(&[]) }
}

const CONTAINER: &[Field] = &[object("resources", &[])];
const POD_SPEC: &[Field] = &[
    block("container", CONTAINER),
    block("init_container", CONTAINER),
    objects("image_pull_secrets"),
    objects("readiness_gate"),
];
const POD: &[Field] = &[block("spec", POD_SPEC)];
const TEMPLATE: Field = block("template", POD);
const WITH_STRATEGY: &[Field] = &[block("spec", &[TEMPLATE, object("strategy", &[object("rolling_update", &[])])])];
const STATEFUL_SET: &[Field] = &[block("spec", &[TEMPLATE, object("persistent_volume_claim_retention_policy", &[])])];
const JOB: &[Field] = &[block("spec", &[TEMPLATE, object("selector", &[objects("match_expressions")])])];
const CRON_JOB: &[Field] = &[block("spec", &[block("job_template", JOB)])];

impl Changes {
    /// `None` if the type is as in 3.1.0.
    pub fn of(resource_type: &str) -> Option<Self> {
        match resource_type {
            "kubernetes_deployment_v1" | "kubernetes_daemon_set_v1" => Some(Self(WITH_STRATEGY)),
            "kubernetes_stateful_set_v1" => Some(Self(STATEFUL_SET)),
            "kubernetes_pod_v1" => Some(Self(POD)),
            "kubernetes_job_v1" => Some(Self(JOB)),
            "kubernetes_cron_job_v1" => Some(Self(CRON_JOB)),
            _ => None,
        }
    }

    pub fn field(self, name: &str) -> Option<&'static Field> {
        self.0.iter().find(|field| field.name == name)
    }
}
