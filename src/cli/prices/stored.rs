//! The catalogue that `prices update` keeps in the data folder.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};
use std::{fs, io};

use tempfile::NamedTempFile;

use crate::cli::CliError;
use crate::config::Config;
use crate::ledger::{StoreLocation, queries};
use crate::pricing::{Catalogue, PriceData, Pricing};

const WATCH_INTERVAL: Duration = Duration::from_secs(1);

/// The file `prices.json` in the data folder, which holds a downloaded catalogue.
pub struct StoredPrices {
    pub path: PathBuf,
    /// When the file that was last read had been written.
    read_version: Option<SystemTime>,
}

impl StoredPrices {
    pub fn in_folder(data_dir: &Path) -> Self {
        Self { path: data_dir.join("prices.json"), read_version: None }
    }

    /// The prices that a gateway with this configuration would start with, and the catalogue among them.
    pub async fn pricing_of(config: &Config) -> Result<(Pricing, Catalogue), CliError> {
        let catalogue = Self::in_folder(&config.data_dir).open_catalogue()?;
        let store = StoreLocation { database: None, ..config.store() }.open().await?;
        let lists = queries::price_lists(&store).await;
        store.close().await;
        Ok((Pricing::new(config.prices.clone(), lists?, catalogue.clone()), catalogue))
    }

    /// The bundled catalogue, or the stored one if that is newer.
    pub fn open_catalogue(&mut self) -> Result<Catalogue, CliError> {
        let catalogue = Catalogue::new(PriceData::bundled().map_err(io::Error::other)?);
        self.read_into(&catalogue).map_err(|cause| CliError::Message(self.unreadable(&cause)))?;
        Ok(catalogue)
    }

    /// Reloads `catalogue` whenever the file changes.
    pub async fn watch(mut self, catalogue: Catalogue) {
        loop {
            tokio::time::sleep(WATCH_INTERVAL).await;
            if let Err(cause) = self.read_into(&catalogue) {
                tracing::error!("{}", self.unreadable(&cause));
            }
        }
    }

    /// Replaces the file whole, so that no gateway reads half of it.
    pub fn write(&self, data: &PriceData) -> io::Result<()> {
        let mut file = NamedTempFile::new_in(self.path.parent().unwrap_or(&self.path))?;
        file.write_all(&serde_json::to_vec(data)?)?;
        file.as_file().sync_all()?;
        file.persist(&self.path)?;
        Ok(())
    }

    fn read_into(&mut self, catalogue: &Catalogue) -> io::Result<()> {
        let version = fs::metadata(&self.path).and_then(|file| file.modified()).ok();
        if version.is_some() && version != self.read_version {
            self.read_version = version;
            let json = fs::read_to_string(&self.path)?;
            catalogue.update(PriceData::from_stored(&json).map_err(io::Error::other)?);
        }
        Ok(())
    }

    fn unreadable(&self, cause: &io::Error) -> String {
        let path = self.path.display();
        format!("cannot read {path}: {cause}; run `steadygate prices update`, or delete the file")
    }
}
