//! The folder in which a local server keeps its tables and its operator key.

use std::fs::{self, DirBuilder, File, OpenOptions};
use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::Args;

#[derive(Args)]
pub struct DataDir {
    /// Where the local server keeps its tables and operator key [default: ~/.agent-preflight]
    #[arg(long, global = true, env = "PREFLIGHT_DATA_DIR", value_name = "DIR")]
    data_dir: Option<PathBuf>,
}

impl DataDir {
    pub fn path(&self) -> PathBuf {
        self.data_dir.clone().unwrap_or_else(|| std::env::home_dir().unwrap_or_default().join(".agent-preflight"))
    }

    /// The database file, made if need be.
    pub fn database(&self) -> Result<PathBuf> {
        self.private_file("store.sqlite").map(|(path, _)| path)
    }

    /// The operator key, made on first use.
    pub fn ensure_operator_key(&self) -> Result<String> {
        let (_, mut file) = self.private_file("operator-key")?;
        file.lock()?;
        if file.metadata()?.len() == 0 {
            file.write_all(format!("{}\n", preflight_outside::random_hex(32)?).as_bytes())?;
            file.sync_all()?;
        }
        drop(file);
        self.operator_key()
    }

    pub fn operator_key(&self) -> Result<String> {
        let path = self.path().join("operator-key");
        let advice = "start `preflight serve` with the same --data-dir, or set OPERATOR_KEY";
        let key = fs::read_to_string(&path).with_context(|| format!("cannot read {} ({advice})", path.display()))?;
        ensure!(!key.trim().is_empty(), "{} holds no key: delete it to get a new one", path.display());
        Ok(key.trim().to_owned())
    }

    /// Opens a file that only its owner can read.
    fn private_file(&self, name: &str) -> Result<(PathBuf, File)> {
        let (mut folder, mut options, path) = (DirBuilder::new(), OpenOptions::new(), self.path().join(name));
        #[cfg(unix)]
        {
            std::os::unix::fs::DirBuilderExt::mode(&mut folder, 0o700);
            std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        }
        let file: io::Result<File> =
            folder.recursive(true).create(self.path()).and_then(|()| options.write(true).create(true).open(&path));
        let file =
            file.with_context(|| format!("cannot create {} (choose a folder with --data-dir)", path.display()))?;
        Ok((path, file))
    }
}
