//! Measures the figures of docs/speed.md: `cargo bench --bench speed [-- PART]`. `TFCONFORM_BENCH_BINARY` names another
//! build to time, such as that of the last release, and `TFCONFORM_BENCH_KNOWN_FAILURES` that build's known failures.

// A benchmark may panic.
#![allow(clippy::unwrap_used)]

#[path = "../tests/support/mod.rs"]
mod support;

use std::collections::BTreeSet;
use std::fs;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

use support::{Ran, Sandbox, cached};

const JOBS: usize = 2;

/// Resources, each with an optional part between `<<` and `>>`: a block's name, and its body.
const RESOURCES: [&str; 4] = [
    r#"resource "kubernetes_deployment_v1" "a" {
  wait_for_rollout = false
  metadata { name = "NAME" }
  spec {
    selector { match_labels = { app = "NAME" } }
    template {
      metadata { labels = { app = "NAME" } }
      spec {
        container {
          name  = "app"
          image = "example.invalid/app:1"
          <<env name = "A">>
        }
      }
    }
  }
}"#,
    r#"resource "kubernetes_service_account_v1" "a" {
  metadata { name = "NAME" }
  <<image_pull_secret name = "registry">>
}"#,
    r#"resource "kubernetes_network_policy_v1" "a" {
  metadata { name = "NAME" }
  spec {
    pod_selector {}
    policy_types = ["Ingress"]
    ingress {
      ports { port = 80 }
      <<ports port = 443>>
    }
  }
}"#,
    r#"resource "kubernetes_role_binding_v1" "a" {
  metadata { name = "NAME" }
  role_ref {
    api_group = "rbac.authorization.k8s.io"
    kind      = "ClusterRole"
    name      = "view"
  }
  subject {
    kind = "ServiceAccount"
    name = "one"
  }
  <<subject kind = "ServiceAccount"
  name = "two">>
}"#,
];

/// Case `number`, with its optional block as `write` gives it.
fn configuration(number: usize, write: impl Fn(&str, &str) -> String) -> String {
    let text = RESOURCES[number % RESOURCES.len()].replace("NAME", &format!("case-{number}"));
    let (before, rest) = text.split_once("<<").unwrap();
    let (block, after) = rest.split_once(">>").unwrap();
    let (name, body) = block.split_once(' ').unwrap();
    format!("{before}{}{after}\n", write(name, body))
}

/// Each scenario applies with the block, and then without it.
fn suite(count: usize) -> Sandbox {
    suite_of(count, 2)
}

fn suite_of(count: usize, steps: usize) -> Sandbox {
    let sandbox = Sandbox::new();
    for number in 0..count {
        let with = configuration(number, |name, body| format!("{name} {{\n{body}\n}}"));
        let all = [with, configuration(number, |_, _| String::new())].map(|hcl| serde_json::json!({"apply": hcl}));
        sandbox.write(&format!("suite/case-{number:04}.yaml"), serde_json::json!({"steps": all[..steps]}).to_string());
    }
    sandbox
}

struct Timed {
    ran: Ran,
    seconds: f64,
    /// With its clusters, engines and providers.
    cpu_seconds: f64,
    first_verdict: f64,
    peak_megabytes: f64,
}

/// The CPU time of all the processes that this one has waited for, and that they have.
fn cpu_seconds_of_children() -> f64 {
    const TICKS_PER_SECOND: f64 = 100.0;
    let stat = fs::read_to_string("/proc/self/stat").unwrap();
    // `cutime` and `cstime` are the 14th and 15th fields after the program's name.
    let ticks = stat.rsplit_once(") ").unwrap().1.split(' ').skip(13).take(2);
    ticks.map(|field| field.parse::<f64>().unwrap()).sum::<f64>() / TICKS_PER_SECOND
}

fn time(sandbox: &Sandbox, arguments: &[&str]) -> Timed {
    let own = sandbox.command(arguments);
    let mut command = Command::new(std::env::var_os("TFCONFORM_BENCH_BINARY").unwrap_or(own.get_program().into()));
    command.args(arguments).current_dir(sandbox.path("")).env("TMPDIR", sandbox.temporary());
    let log = fs::File::create(Path::new(env!("CARGO_TARGET_TMPDIR")).join("speed.log")).unwrap();
    let cpu_before = cpu_seconds_of_children();
    let began = Instant::now();
    let mut child = command.stdout(Stdio::piped()).stderr(log).spawn().unwrap();
    let (mut first_verdict, mut peak_megabytes) = (None, 0.0);
    // The first line says what the run is on.
    for line in BufReader::new(child.stdout.take().unwrap()).lines().skip(1) {
        line.unwrap();
        first_verdict.get_or_insert_with(|| began.elapsed().as_secs_f64());
        let status = fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap_or_default();
        let peak =
            status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.trim().strip_suffix(" kB")?.parse().ok());
        peak_megabytes = peak.map_or(peak_megabytes, |kilobytes: f64| kilobytes / 1000.0);
    }
    let ran = sandbox.read(child.wait_with_output().unwrap());
    let cpu_seconds = cpu_seconds_of_children() - cpu_before;
    Timed {
        ran,
        seconds: began.elapsed().as_secs_f64(),
        cpu_seconds,
        first_verdict: first_verdict.unwrap(),
        peak_megabytes,
    }
}

fn time_suite(sandbox: &Sandbox, options: &[&str]) -> Timed {
    let timed = time(sandbox, &[&["run", "--check", "core", "suite", "--jobs", &JOBS.to_string()], options].concat());
    timed.ran.assert_exit(0);
    timed
}

/// Seconds for `tofu test` over the same cases. It gets one cluster for both jobs, whose start is not counted.
fn time_tofu_test(sandbox: &Sandbox, count: usize) -> f64 {
    sandbox.run(&["run", "--check", "core", "suite/case-0000.yaml", "--keep"]).assert_exit(0);
    let files = walkdir::WalkDir::new(sandbox.temporary()).into_iter().flatten();
    let kubeconfig = files.map(walkdir::DirEntry::into_path).find(|path| path.ends_with("kubeconfig")).unwrap();
    let provider = cached("terraform-provider-kubernetes-3.1.0");
    let settings =
        format!("provider_installation {{\n dev_overrides {{ \"hashicorp/kubernetes\" = {provider:?} }}\n}}\n");
    let (settings, tofu) = (sandbox.write("tofurc", settings), cached("opentofu-1.11.5/tofu"));
    let run =
        |(index, (command, on))| format!("run \"r{index}\" {{\n command = {command}\n variables {{ on = {on} }}\n}}\n");
    let runs: String =
        [("apply", true), ("plan", true), ("apply", false), ("plan", false)].into_iter().enumerate().map(run).collect();
    let test = |number: usize| {
        let dynamic = |name: &str, body: &str| {
            format!("dynamic \"{name}\" {{\nfor_each = var.on ? [1] : []\ncontent {{\n{body}\n}}\n}}")
        };
        sandbox.write(
            &format!("test-{number}/main.tf"),
            configuration(number, dynamic) + "variable \"on\" { type = bool }\n",
        );
        let file = sandbox.write(&format!("test-{number}/main.tftest.hcl"), &runs);
        let mut command = Command::new(&tofu);
        command.arg("test").current_dir(file.parent().unwrap_or(Path::new("."))).env_clear();
        let output =
            command.env("TF_CLI_CONFIG_FILE", &settings).env("KUBE_CONFIG_PATH", &kubeconfig).output().unwrap();
        assert!(String::from_utf8_lossy(&output.stdout).contains("4 passed"), "{output:?}");
    };
    let began = Instant::now();
    let ended = std::thread::scope(|scope| {
        let jobs: Vec<_> = (0..JOBS)
            .map(|job| scope.spawn(move || (count * job / JOBS..count * (job + 1) / JOBS).for_each(test)))
            .collect();
        jobs.into_iter().all(|job| job.join().is_ok())
    });
    let seconds = began.elapsed().as_secs_f64();
    sandbox.run(&["clean", "--kept"]).assert_exit(0);
    assert!(ended);
    seconds
}

fn peers() {
    const COUNT: usize = 40;
    let sandbox = suite(COUNT);
    let ours = time_suite(&sandbox, &[]).seconds;
    let stock = time_suite(&sandbox, &["--fresh-provider"]).seconds;
    for (name, seconds) in
        [("tfconform", ours), ("tfconform --fresh-provider", stock), ("tofu test", time_tofu_test(&sandbox, COUNT))]
    {
        println!(
            "{name}: {COUNT} scenarios in {seconds:.1} s, {:.2} s each, {:.2} times ours",
            seconds / COUNT as f64,
            seconds / ours
        );
    }
}

/// The nine checks, and then all of them, on the scenarios of `peers`.
fn checks() {
    const COUNT: usize = 40;
    let sandbox = suite(COUNT);
    let nine = time_suite(&sandbox, &[]).seconds;
    let Timed { ran, seconds, .. } = time(&sandbox, &["run", "suite", "--jobs", &JOBS.to_string(), "--check", "all"]);
    let is_checked =
        |result: &serde_json::Value| result["reason"].is_null() && result["compared"]["unknown"].is_object();
    println!(
        "{COUNT} scenarios: {nine:.1} s with the nine checks, {seconds:.1} s with all, {:.2} times as long",
        seconds / nine
    );
    assert!(ran.results().len() == COUNT && ran.results().iter().all(is_checked), "{}", ran.report);
}

/// The README's first command, and then the same scenarios with `--check core` and no gate.
fn shipped() {
    let known = support::fixture("../../results/known-failures.yaml");
    let known = std::env::var("TFCONFORM_BENCH_KNOWN_FAILURES").unwrap_or(known);
    let gate = time(&Sandbox::new(), &["run", "--known-failures", &known]);
    let core = time(&Sandbox::new(), &["run", "--check", "core"]);
    for (name, timed) in [("the shipped gate", &gate), ("with --check core", &core)] {
        let Timed { ran, seconds, cpu_seconds, .. } = timed;
        println!("{name}: {} scenarios in {seconds:.0} s, {cpu_seconds:.0} CPU-s", ran.results().len());
    }
    gate.ran.assert_exit(0);
}

fn start() {
    let sandbox = suite(8);
    let mut times: Vec<_> = (0..5).map(|_| time_suite(&sandbox, &[]).first_verdict).collect();
    times.sort_by(f64::total_cmp);
    println!("first verdict: median {:.1} s of {times:.1?}", times[times.len() / 2]);
}

/// With one step each, so that what the harness adds weighs more.
fn scale() {
    for count in [100, 1000] {
        let Timed { seconds, peak_megabytes, .. } = time_suite(&suite_of(count, 1), &[]);
        println!("{count} scenarios: {:.2} s each, the harness at most {peak_megabytes:.0} MB", seconds / count as f64);
    }
}

/// The shipped suite, with more jobs than cores.
fn steady() {
    const RUNS: usize = 10;
    let jobs = (std::thread::available_parallelism().unwrap().get() + 1).to_string();
    let mut runs = Vec::new();
    for run in 1..=RUNS {
        let Timed { ran, seconds, .. } = time(&Sandbox::new(), &["run", "--jobs", &jobs]);
        let verdict = |result: &serde_json::Value| {
            let findings = result["findings"].as_array().unwrap().iter();
            let findings: Vec<_> =
                findings.map(|it| format!("{} {} {}", it["invariant"], it["step"], it["path"])).collect();
            format!("{} {} {} {findings:?}", result["scenario"], result["outcome"], result["reason"])
        };
        runs.push(ran.results().iter().map(verdict).collect::<BTreeSet<_>>());
        let differing: Vec<_> = runs[0].symmetric_difference(&runs[run - 1]).collect();
        println!(
            "run {run}: {} scenarios in {seconds:.0} s; differences from the first run: {differing:#?}",
            ran.results().len()
        );
    }
    assert!(runs.iter().all(|run| *run == runs[0]));
}

/// A module in a namespace that it expects. Each resource has two optional inputs, and `full.tfvars` sets them all.
fn module_of(resources: usize) -> Sandbox {
    let (sandbox, mut inputs) = (Sandbox::new(), String::new());
    for number in 0..resources {
        let dynamic = |name: &str, body: &str| {
            format!("dynamic \"{name}\" {{\nfor_each = var.part_{number} ? [1] : []\ncontent {{\n{body}\n}}\n}}")
        };
        let metadata =
            format!("metadata {{\nname = \"case-{number}\"\nnamespace = \"shop\"\nlabels = var.labels_{number}\n}}");
        let resource = configuration(number, dynamic)
            .replace(&format!("metadata {{ name = \"case-{number}\" }}"), &metadata)
            .replace("wait_for_rollout = false", "")
            .replace("\"a\" {", &format!("\"r{number}\" {{"));
        let variables = format!(
            "variable \"part_{number}\" {{ default = false }}\nvariable \"labels_{number}\" {{\ntype = map(string)\ndefault = {{}}\n}}\n"
        );
        sandbox.write(&format!("module/r{number}.tf"), resource + &variables);
        inputs += &format!("part_{number} = true\nlabels_{number} = {{ team = \"blue\" }}\n");
    }
    sandbox.write("full.tfvars", inputs);
    sandbox
}

fn time_module(name: &str, sandbox: &Sandbox, inputs: usize) {
    let options = ["module", "module", "--var-file", "full.tfvars", "--jobs", &JOBS.to_string(), "--check", "core"];
    let Timed { ran, seconds, peak_megabytes, .. } = time(sandbox, &options);
    let is_judged = |result: &serde_json::Value| result["outcome"] == "pass" || result["outcome"] == "fail";
    println!("{name} with {inputs} optional inputs: {seconds:.0} s, the harness at most {peak_megabytes:.0} MB");
    let others = Vec::from_iter(ran.results().iter().filter(|it| !is_judged(it)).map(|it| &it["reason"]));
    assert_eq!((ran.results().len(), others), (inputs + 2, Vec::new()));
}

const ROLE: &str = r#"resource "aws_iam_role" "role" {
  name               = "shop"
  assume_role_policy = "{}"
}
resource "kubernetes_config_map_v1" "role" {
  metadata { name = "role" }
  data = { arn = aws_iam_role.role.arn }
}"#;

/// A small module, and the same with a resource of aws, whose schema is in the cache by then.
fn module() {
    let sandbox = module_of(4);
    sandbox
        .write("module/role.tf", ROLE[ROLE.find("}\nresource").unwrap() + 2..].replace("aws_iam_role.role.arn", "1"));
    time_module("5 resources", &sandbox, 8);
    sandbox.write("module/role.tf", ROLE);
    time(&sandbox, &["module", "module", "--check", "core", "--filter", "with-part_0"]);
    time_module("the same and aws", &sandbox, 8);
}

/// It also reads a file of 10 MiB.
fn large_module() {
    let sandbox = module_of(100);
    sandbox.write("module/large.txt", "a".repeat(10 << 20));
    sandbox.write("module/large.tf", "output \"digest\" { value = filesha256(\"${path.module}/large.txt\") }");
    time_module("100 resources", &sandbox, 200);
}

/// A sweep. Its reports stay in a folder of this name under `target/tmp`.
fn time_sweep(sandbox: &Sandbox, name: &str, options: &[&str]) {
    let out = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
    let Timed { ran, seconds, peak_megabytes, .. } =
        time(sandbox, &[&["sweep", "--out", out.to_str().unwrap()], options].concat());
    println!("{name}: {seconds:.0} s, the harness at most {peak_megabytes:.0} MB, reports in {}", out.display());
    ran.assert_exit(1);
}

fn sweep() {
    time_sweep(&Sandbox::new(), "sweep", &["--seed", "0"]);
}

fn budget() {
    time_sweep(&Sandbox::new(), "budget", &["--seed", "0", "--budget", "5m"]);
}

/// Every copy of a pod spec's affinity and one small type, with the kinds of case and the checks that every release has.
fn sweep_slice() {
    let cases = ["zero", "order", "omitted", "unusable"].map(|it| ["--case", it]);
    let checks = ["faithful", "drift", "import", "neighbours", "recovery"].map(|it| ["--check", it]);
    let fields = ["spec.affinity.**", "kubernetes_role_v1.**"].map(|it| ["--field", it]);
    time_sweep(&Sandbox::new(), "sweep-slice", &[&cases[..], &checks, &fields].concat().concat());
}

fn main() {
    let wanted: Vec<_> = std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    suite(1).run(&["run", "suite", "--check", "core"]).assert_exit(0);
    for (name, measure) in [
        ("peers", peers as fn()),
        ("checks", checks),
        ("shipped", shipped),
        ("start", start),
        ("scale", scale),
        ("steady", steady),
        ("module", module),
        ("large-module", large_module),
        ("sweep", sweep),
        ("budget", budget),
        ("sweep-slice", sweep_slice),
    ] {
        if wanted.is_empty() || wanted.iter().any(|it| it == name) {
            measure();
        }
    }
}
