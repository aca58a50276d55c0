//! Docker as the tests use it, and the images that they build, since none may be pulled.

use std::fs::{self, File};
use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::{Command, Stdio};

use base64::prelude::{BASE64_STANDARD, Engine};
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use sha2::{Digest, Sha256};

use crate::node;
use crate::setup::cached;
use crate::support::Sandbox;

/// From the package busybox-static.
const BUSYBOX: &str = "/bin/busybox";
const UNPRIVILEGED: &str = "LABEL tfconform.unprivileged=true";
pub const LAST_WORDS: &str = "this node has nothing to run";

/// Whether Docker answers, and the images can be built.
pub fn is_there() -> bool {
    Path::new(BUSYBOX).exists()
        && Command::new("docker").arg("info").output().is_ok_and(|output| output.status.success())
}

pub fn docker(arguments: &[&str]) -> String {
    let output = Command::new("docker").args(arguments).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// The containers, and then the networks, whose names contain a text.
pub fn named(text: &str) -> Vec<String> {
    let filter = format!("--filter=name={text}");
    let names = docker(&["ps", "--all", &filter, "--format={{.Names}}"])
        + &docker(&["network", "ls", &filter, "--format={{.Name}}"]);
    names.lines().map(str::to_owned).collect()
}

/// An image that runs `script` with a static busybox. It is built once, and stays for the next run of the tests.
///
/// `source` is whatever else the image depends on.
fn image(script: &str, label: &str, source: &str, fill: impl FnOnce(&Sandbox)) -> String {
    let tag = hex::encode(&Sha256::digest([script, label, source, include_str!("docker.rs")].concat())[..6]);
    let name = format!("tfconform-stand-in:{tag}");
    let lock = File::create(Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("image-{tag}.lock"))).unwrap();
    lock.lock().unwrap();
    if docker(&["images", "--quiet", &name]).is_empty() {
        let root = Sandbox::new();
        root.script("bin/start", script);
        fs::copy(BUSYBOX, root.path("bin/busybox")).unwrap();
        fill(&root);
        let mut tar = Command::new("tar");
        let mut tar = tar.arg("-chC").arg(root.path("")).arg(".").stdout(Stdio::piped()).spawn().unwrap();
        let changes =
            ["ENTRYPOINT [\"/bin/start\"]", "ENV PATH=/bin", label].map(|change| format!("--change={change}"));
        let mut import = Command::new("docker");
        let imported = import.arg("import").args(changes).args(["-", &name]).stdin(tar.stdout.take().unwrap()).output();
        assert!(tar.wait().unwrap().success() && imported.as_ref().unwrap().status.success(), "{imported:?}");
    }
    name
}

/// An image whose container ends at once.
pub fn exiting_image(privileged: bool) -> String {
    let label = if privileged { "LABEL dud=true" } else { UNPRIVILEGED };
    image(&format!("#!/bin/busybox sh\necho {LAST_WORDS}\nexit 1\n"), label, "", |_| {})
}

/// The stand-in for k3s, whose node runs nothing.
pub fn stand_in() -> String {
    image(include_str!("stand-ins/k3s.sh"), UNPRIVILEGED, "", control_plane)
}

/// The same with this test program in it, as the [`node`].
pub fn stand_in_with_a_node() -> String {
    image(include_str!("stand-ins/k3s.sh"), UNPRIVILEGED, node::SOURCE, |root| {
        control_plane(root);
        let program = std::env::current_exe().unwrap();
        symlink(&program, root.path("bin/node")).unwrap();
        let needed = String::from_utf8(Command::new("ldd").arg(&program).output().unwrap().stdout).unwrap();
        for library in needed.lines().filter_map(|line| line.split_once("=> /")?.1.split(' ').next()) {
            root.write(library, fs::read(Path::new("/").join(library)).unwrap());
        }
    })
}

/// The tool cache's servers. Like k3s, they admit their user by a client certificate.
fn control_plane(root: &Sandbox) {
    let server = "kubernetes-server-1.34.3";
    for program in
        ["etcd-3.4.16/etcd", &format!("{server}/kube-apiserver"), &format!("{server}/kube-controller-manager")]
    {
        let program = cached(program);
        symlink(&program, root.path("bin").join(program.file_name().unwrap())).unwrap();
    }
    // The servers need no shared library, but they do not start without the dynamic loader.
    root.script("lib64/ld-linux-x86-64.so.2", "");
    fs::copy("/lib64/ld-linux-x86-64.so.2", root.path("lib64/ld-linux-x86-64.so.2")).unwrap();

    let mut params = CertificateParams::default();
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    let authority = CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap();
    let (mut params, key) = (CertificateParams::new(["127.0.0.1".to_owned()]).unwrap(), KeyPair::generate().unwrap());
    params.distinguished_name.push(DnType::OrganizationName, "system:masters");
    let pems = [authority.pem(), params.signed_by(&key, &authority).unwrap().pem(), key.serialize_pem()];
    for (name, pem) in ["ca.crt", "api.crt", "api.key"].iter().zip(&pems) {
        root.write(&format!("etc/rancher/k3s/{name}"), pem);
    }
    root.write("etc/rancher/k3s/api.pub", key.public_key_pem());
    let [authority, certificate, key] = pems.map(|pem| BASE64_STANDARD.encode(pem));
    let kubeconfig = format!(
        "apiVersion: v1\nkind: Config\ncurrent-context: default\n\
            clusters: [{{name: default, cluster: {{server: 'https://127.0.0.1:6443', certificate-authority-data: {authority}}}}}]\n\
            contexts: [{{name: default, context: {{cluster: default, user: default}}}}]\n\
            users: [{{name: default, user: {{client-certificate-data: {certificate}, client-key-data: {key}}}}}]\n"
    );
    root.write("etc/rancher/k3s/k3s.yaml", kubeconfig);
}
