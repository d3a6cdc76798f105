//! What one scheduled run of the collector leaves for the next, and for the operator.

use preflight_store::{Key, StoreError, Table, Write, decode};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub(crate) struct LastRun {
    pub ended_at: u64,
    /// Where it ran out of time. Starting from the top each time would never reach the end of a long backlog.
    pub cursor: Option<String>,
}

impl LastRun {
    pub async fn read(table: &Table) -> Result<Option<Self>, StoreError> {
        table.read_one(&key()).await?.map(decode).transpose()
    }

    pub async fn write(&self, table: &Table) -> Result<(), StoreError> {
        table.write(&[Write::overwrite(&key(), self)?]).await
    }
}

fn key() -> Key {
    Key::new("collector", "last_run")
}
