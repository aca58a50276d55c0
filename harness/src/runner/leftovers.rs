//! Removes what the journals of ended runs still name, and nothing else.

use serde_json::json;

use crate::cluster::kubeconfig::Existing;
use crate::error::Fault;
use crate::event::{Event, Events};
use crate::host::docker::Docker;
use crate::host::{DeadRun, Entry, ForeignObject};
use crate::sync::Patience;

const DELETE_SECONDS: u64 = 30;

/// Returns how many runs it cleared. What it cannot remove stays in its journal, and the first cause is the error.
pub(crate) async fn remove(kept_too: bool, events: &Events) -> Result<usize, Fault> {
    let _ = crate::tls::crypto().install_default();
    let (mut cleared, mut first_fault) = (0, None);
    for run in DeadRun::all()? {
        if run.is_kept() && !kept_too {
            events.send(Event::Note(&format!("{} was kept on purpose; --kept removes it", run.root.display())));
            continue;
        }
        let mut whole = true;
        for (entry, record) in run.entries() {
            match remove_entry(&run, &entry).await {
                Ok(()) => record.close(),
                Err(fault) => (whole, first_fault) = (false, first_fault.or(Some(fault))),
            }
        }
        if whole {
            run.remove()?;
            cleared += 1;
        }
    }
    first_fault.map_or(Ok(cleared), Err)
}

async fn remove_entry(run: &DeadRun, entry: &Entry) -> Result<(), Fault> {
    match entry {
        Entry::Group(id) => {
            run.end_group(*id);
            Ok(())
        }
        Entry::Containers(label) => Docker::connect().await?.remove_containers(label).await,
        Entry::Network(name) => Docker::connect().await?.remove_network(name).await,
        Entry::Object(object) => remove_object(object).await,
    }
}

async fn remove_object(ForeignObject { kubeconfig, context, url, uid }: &ForeignObject) -> Result<(), Fault> {
    let existing = Existing::read(kubeconfig, Some(context)).map_err(|error| Fault::Cleanup(error.to_string()))?;
    let api = existing.connect().await?;
    let mut patience = Patience::seconds(DELETE_SECONDS);
    let reply = api.delete(url, uid).await?;
    while let Some(object) = api.get(url).await?.filter(|object| object["metadata"]["uid"] == json!(uid)) {
        if !reply.status.is_success() || !patience.wait().await {
            let cause = reply
                .accepted()
                .map_or_else(|it| it, |_| format!("its finalizers are {}", object["metadata"]["finalizers"]));
            return Err(Fault::Cleanup(format!("{url} is still there: {cause}")));
        }
    }
    Ok(())
}
