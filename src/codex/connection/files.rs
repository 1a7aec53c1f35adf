//! Codex's files, also where the server is on another machine.

use std::io;
use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};

use super::call_error::CallError;
use super::client::Client;
use crate::codex::protocol::{ReadDirectory, ReadFile};

pub async fn read_file(client: &Client, path: &Path) -> io::Result<Vec<u8>> {
    if client.is_in_sight() {
        return std::fs::read(path);
    }
    let file = client.call(ReadFile { path }).await.map_err(as_io_error)?;
    BASE64_STANDARD.decode(file.data_base64).map_err(io::Error::other)
}

/// The names in the folder at `path`.
pub async fn list_folder(client: &Client, path: &Path) -> io::Result<Vec<String>> {
    if client.is_in_sight() {
        return path.read_dir()?.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned())).collect();
    }
    let folder = client.call(ReadDirectory { path }).await.map_err(as_io_error)?;
    Ok(folder.entries.into_iter().map(|entry| entry.file_name).collect())
}

fn as_io_error(error: CallError) -> io::Error {
    let is_missing = error.to_string().contains("No such file");
    io::Error::new(if is_missing { io::ErrorKind::NotFound } else { io::ErrorKind::Other }, error)
}
