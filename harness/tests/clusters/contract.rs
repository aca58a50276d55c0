//! What every back end promises.

use rustix::process::Signal;

use crate::bench::{Backend, Bench, scenario};
use crate::support::wait_for;
use crate::tests;

type Test = fn(&Bench);

pub const TESTS: [(&str, Test); 4] =
    tests![gives_verdicts_and_tears_down, tears_down_when_interrupted, tears_down_when_killed, keeps_until_clean];

fn gives_verdicts_and_tears_down(bench: &Bench) {
    let ran = bench.run(&[&scenario("contract")]);
    let verdicts = ["removal-ignored", "removal-heeded", "webhook", "real-nodes"].map(|id| ran.verdict(id));
    assert_eq!(verdicts, ["fail removal", "pass", "pass", "skip"], "{}", ran.text);
    ran.assert_exit(1);
    bench.assert_nothing_is_left();
}

/// Shows that each of the later checks has something to look for.
fn assert_in_use(bench: &Bench) {
    assert!(!bench.sandbox.processes().is_empty());
    match bench.backend {
        Backend::Local => assert!(bench.sandbox.processes().iter().any(|(_, line)| line.contains("kube-apiserver"))),
        Backend::Kubeconfig => assert_ne!(bench.client().census(), bench.apart.as_ref().unwrap().at_first),
        Backend::K3sStandIn | Backend::KindStandIn => assert_eq!(bench.in_docker().len(), 2),
    }
}

fn tears_down_when_interrupted(bench: &Bench) {
    let held = bench.hold(&["quick.yaml"], "held.yaml");
    assert_in_use(bench);
    assert_eq!(held.signal(Signal::INT).assert_exit(130).verdict("quick"), "pass");
    bench.assert_nothing_is_left();
}

fn tears_down_when_killed(bench: &Bench) {
    let held = bench.hold(&[], "held.yaml");
    assert!(bench.sandbox.run(&["clean", "--kept"]).assert_exit(0).text.contains("nothing to remove"));
    assert_in_use(bench);
    assert_eq!(held.signal(Signal::KILL).code, None);
    if let Some(apart) = &bench.apart {
        // Objects on someone else's cluster are the one thing that waits for `clean`.
        wait_for("the run's processes to end", || bench.sandbox.processes().is_empty());
        assert_ne!(apart.client.census(), apart.at_first);
        bench.sandbox.run(&["clean"]).assert_exit(0);
    }
    bench.assert_nothing_is_left();
}

fn keeps_until_clean(bench: &Bench) {
    let ran = bench.run(&["quick.yaml", "--keep"]);
    let kept = Bench::kept(ran.assert_exit(0));
    assert_eq!(kept.is_none(), bench.backend == Backend::Kubeconfig, "{}", ran.text);
    bench.sandbox.run(&["clean"]).assert_exit(0);
    kept.as_ref().unwrap_or_else(|| bench.client()).get("/api/v1/namespaces/default").unwrap();
    bench.sandbox.run(&["clean", "--kept"]).assert_exit(0);
    bench.assert_nothing_is_left();
}
