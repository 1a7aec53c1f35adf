//! What can be known of the thread that is asked about. Everything here only reads.

mod file_versions;
mod survey;

pub use self::file_versions::FileVersions;
pub use self::survey::{Parent, read_thread};
