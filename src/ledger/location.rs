//! Where a store is, and how a command that serves no calls opens it.

use std::fmt;
use std::path::Path;

use sqlx::Connection;

use super::fleet;
use super::journal::fold;
use super::store::data_folder::DataFolder;
use super::store::database::Store;
use super::store::error::{OpenError, QueryResult};
use super::store::postgres;
use super::store::url::DatabaseUrl;

/// A data folder, and the URL of its fleet if it has one.
#[derive(Clone, Copy, Debug)]
pub struct StoreLocation<'a> {
    pub data_dir: &'a Path,
    pub database: Option<&'a DatabaseUrl>,
}

impl StoreLocation<'_> {
    /// Opens the store for writing, making it if need be.
    pub async fn create(self) -> Result<Store, OpenError> {
        match self.database {
            Some(url) => open_postgres(url).await,
            None => Ok(with_journals_folded(DataFolder::create(self.data_dir)?).await?.store()),
        }
    }

    /// Opens the store for reports. Where a folder has none, it reads as empty and nothing is made.
    pub async fn open(self) -> Result<Store, OpenError> {
        let open_folder = async || with_journals_folded(DataFolder::open(self.data_dir)?).await;
        let Some(url) = self.database else { return Ok(open_folder().await?.store()) };

        let store = open_postgres(url).await?;
        if let Ok(folder) = open_folder().await {
            // Whoever may not write to the folder still gets a report.
            let _ = fleet::ship_leftovers(&folder, url).await;
            folder.pool.close().await;
        }
        Ok(store)
    }

    /// Whether there is anything to read.
    pub fn exists(self) -> bool {
        self.database.is_some() || DataFolder::store_path(self.data_dir).exists()
    }

    /// A warning, if a report on `store`, which was opened here, may be missing calls.
    pub async fn missing_calls_warning(self, store: &Store) -> QueryResult<Option<String>> {
        let Store::Sqlite(pool) = store else { return Ok(None) };
        let data_dir = self.data_dir.to_owned();
        pool.run(move |connection| {
            if connection.is_readonly("main")? && !fold::wait_for_writers(connection, &data_dir)? {
                let gap = "the latest calls are missing, until a user who may write to the store opens it";
                return Ok(Some(gap.to_owned()));
            }
            let rejected = fold::rejected_entries(connection)?;
            Ok((rejected > 0).then(|| {
                format!("calls may be missing: the store's table rejected_entries has {rejected}, with the cause")
            }))
        })
        .await
    }
}

impl fmt::Display for StoreLocation<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.database {
            Some(url) => url.fmt(f),
            None => DataFolder::store_path(self.data_dir).display().fmt(f),
        }
    }
}

/// Gives the store every call that any process has written to its journal.
pub(super) async fn fold_journals(folder: &DataFolder) -> QueryResult<()> {
    let data_dir = folder.path.clone();
    folder.pool.run(move |connection| fold::catch_up(connection, &data_dir)).await
}

pub(super) async fn with_journals_folded(folder: DataFolder) -> Result<DataFolder, OpenError> {
    let result = if folder.is_writable {
        fold_journals(&folder).await
    } else {
        let data_dir = folder.path.clone();
        let waited = folder.pool.run(move |it| fold::wait_for_writers(it, &data_dir));
        waited.await.map(drop)
    };
    result.map_err(|cause| folder.error(cause))?;
    Ok(folder)
}

async fn open_postgres(url: &DatabaseUrl) -> Result<Store, OpenError> {
    let checked = async { Ok(postgres::connect(url).await?.close().await?) };
    checked.await.map_err(|cause| url.error(&cause))?;
    Ok(Store::Postgres(postgres::pool(url)))
}
