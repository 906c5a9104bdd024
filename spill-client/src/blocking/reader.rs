use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::os::unix::fs::FileExt;

use spill_proto::Info;

/// Reads the `info.size` bytes that the daemon promised, and fails if the result was evicted meanwhile.
#[derive(Debug)]
pub struct Reader {
    pub info: Info,
    file: File,
    position: u64,
}

impl Reader {
    pub(super) fn new(info: Info, file: File) -> Self {
        Self { info, file, position: 0 }
    }

    pub fn read_all(mut self) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; self.info.size.saturating_sub(self.position) as usize];
        self.read_exact(&mut bytes)?;
        Ok(bytes)
    }

    /// The read-only descriptor. The daemon empties an evicted file, so compare what you get with `info.size`.
    pub fn into_file(self) -> File {
        self.file
    }
}

impl Read for Reader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let wanted = self.info.size.saturating_sub(self.position).min(buffer.len() as u64) as usize;
        let got = self.file.read_at(&mut buffer[..wanted], self.position)?;
        if got == 0 && wanted > 0 {
            let problem = format!("result {} was removed while it was being read", self.info.id);
            return Err(io::Error::new(io::ErrorKind::UnexpectedEof, problem));
        }
        self.position += got as u64;
        Ok(got)
    }
}

impl Seek for Reader {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::End(offset) => self.info.size.checked_add_signed(offset),
            SeekFrom::Current(offset) => self.position.checked_add_signed(offset),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}
