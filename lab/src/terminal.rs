//! Runs a program in a real pseudo-terminal and reads its screen.

use std::io::{Read, Write};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use portable_pty::{Child, CommandBuilder, MasterPty, PtySize, native_pty_system};

use crate::{PATIENCE, World, eventually};

pub struct Terminal {
    master: Box<dyn MasterPty + Send>,
    keyboard: Box<dyn Write + Send>,
    child: Box<dyn Child + Send + Sync>,
    display: Arc<Mutex<(vt100::Parser, Vec<u8>)>>,
}

impl Terminal {
    /// Runs `argv` in the workspace, with the world's environment and `env`.
    pub fn start(world: &World, argv: &[&str], env: &[(&str, &str)]) -> Self {
        let mut command = CommandBuilder::from_argv(argv.iter().map(Into::into).collect());
        command.env_clear();
        world.env().into_iter().for_each(|(name, value)| command.env(name, value));
        env.iter().for_each(|(name, value)| command.env(name, value));
        command.cwd(world.workspace());

        let pty = native_pty_system().openpty(PtySize { rows: 30, cols: 90, ..PtySize::default() }).unwrap();
        let child = pty.slave.spawn_command(command).unwrap();
        let display = Arc::new(Mutex::new((vt100::Parser::new(side(30), side(90), 0), Vec::new())));
        let (mut output, shared) = (pty.master.try_clone_reader().unwrap(), display.clone());
        std::thread::spawn(move || {
            let mut chunk = [0; 8192];
            while let Ok(length @ 1..) = output.read(&mut chunk) {
                let mut display = shared.lock().unwrap();
                display.0.process(&chunk[..length]);
                display.1.extend(&chunk[..length]);
            }
        });
        Self { keyboard: pty.master.take_writer().unwrap(), master: pty.master, child, display }
    }

    pub fn pid(&self) -> u32 {
        self.child.process_id().unwrap()
    }

    pub fn press(&mut self, keys: &str) {
        self.keyboard.write_all(keys.as_bytes()).unwrap();
    }

    pub fn resize(&self, rows: u16, cols: u16) {
        self.display.lock().unwrap().0.screen_mut().set_size(side(rows), side(cols));
        self.master.resize(PtySize { rows, cols, ..PtySize::default() }).unwrap();
    }

    pub fn screen(&self) -> vt100::Screen {
        self.display.lock().unwrap().0.screen().clone()
    }

    pub fn text(&self) -> String {
        self.screen().contents().lines().map(str::trim_end).collect::<Vec<_>>().join("\n")
    }

    /// The screen as a page, cell by cell, for a picture of it.
    pub fn as_html(&self) -> String {
        const COLORS: [&str; 8] = ["#222", "#f77", "#7d9", "#ec7", "#8af", "#c9f", "#6dd", "#ddd"];
        let screen = self.screen();
        let cell = |row, column| {
            let cell = screen.cell(row, column).unwrap();
            let color =
                if let vt100::Color::Idx(index) = cell.fgcolor() { COLORS[usize::from(index % 8)] } else { "#ddd" };
            let paint =
                if cell.inverse() { format!("background:{color};color:#16161a") } else { format!("color:{color}") };
            let (weight, opacity) = (if cell.bold() { 700 } else { 400 }, if cell.dim() { 0.6 } else { 1.0 });
            let text = if cell.has_contents() {
                cell.contents().replace('&', "&amp;").replace('<', "&lt;")
            } else {
                " ".into()
            };
            format!("<span style='{paint};font-weight:{weight};opacity:{opacity}'>{text}</span>")
        };
        let (rows, columns) = screen.size();
        let rows = (0..rows.get()).map(|row| (0..columns.get()).map(|column| cell(row, column)).collect::<String>());
        let style = "margin:14px;background:#16161a;white-space:pre;font:15px/18px DejaVu Sans Mono,monospace";
        format!("<!doctype html><meta charset=utf-8><body style='{style}'>{}", rows.collect::<Vec<_>>().join("\n"))
    }

    /// Every byte that the program has written.
    pub fn raw(&self) -> String {
        String::from_utf8_lossy(&self.display.lock().unwrap().1).into_owned()
    }

    /// The cell in which the ASCII `text` starts.
    pub fn cell(&self, text: &str) -> vt100::Cell {
        let screen = self.screen();
        let place = |(row, line): (usize, String)| Some((row, line[..line.find(text)?].chars().count()));
        let (row, column) = screen.rows(0, screen.size().1.get()).enumerate().find_map(place).unwrap();
        screen.cell(row as u16, column as u16).unwrap().clone()
    }

    /// Whether the terminal echoes and reads whole lines, as a shell expects to find it.
    pub fn is_cooked(&self) -> bool {
        format!("{:?}", self.master.get_termios().unwrap().local_flags).contains("ICANON")
    }

    pub async fn shows(&self, text: &str) {
        self.wait(text, true).await;
    }

    pub async fn hides(&self, text: &str) {
        self.wait(text, false).await;
    }

    async fn wait(&self, text: &str, shown: bool) {
        let started = Instant::now();
        while self.text().contains(text) != shown {
            assert!(started.elapsed() < PATIENCE, "{text:?} should be shown: {shown}. The screen:\n{}", self.text());
            tokio::time::sleep(Duration::from_millis(2)).await;
        }
    }

    pub async fn exit_code(&mut self) -> u32 {
        eventually("the program to exit", async || self.child.try_wait().unwrap()).await.exit_code()
    }
}

fn side(cells: u16) -> std::num::NonZeroU16 {
    cells.try_into().unwrap()
}

impl Drop for Terminal {
    fn drop(&mut self) {
        self.child.kill().ok();
    }
}
