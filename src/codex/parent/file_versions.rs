//! Tells cheaply whether files have changed.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

/// How a set of files looked at one moment. A missing file counts, since it may appear.
#[derive(Debug, Clone, Default)]
pub struct FileVersions(Vec<(PathBuf, Option<Version>)>);

#[derive(Debug, Clone, PartialEq)]
struct Version {
    inode: u64,
    length: u64,
    modified: Option<SystemTime>,
}

impl FileVersions {
    pub fn of(paths: impl IntoIterator<Item = PathBuf>) -> Self {
        let mut versions = Self::default();
        versions.add(paths);
        versions
    }

    pub fn add(&mut self, paths: impl IntoIterator<Item = PathBuf>) {
        self.0.extend(paths.into_iter().map(|path| {
            let version = version(&path);
            (path, version)
        }));
    }

    pub fn are_current(&self) -> bool {
        self.0.iter().all(|(path, then)| version(path) == *then)
    }
}

fn version(path: &Path) -> Option<Version> {
    let file = path.metadata().ok()?;
    Some(Version { inode: file.ino(), length: file.len(), modified: file.modified().ok() })
}
