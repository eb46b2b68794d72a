//! Decodes an ONNX file that may be damaged.
//!
//! rten's own reader allocates whatever length a field claims. In a file that [`decode`] accepts,
//! every field that rten reads lies within the file.

use std::io;

use rten_onnx::onnx::ModelProto;
use rten_onnx::protobuf::varint::read_varint;
use rten_onnx::protobuf::{DecodeMessage, ErrorKind, OwnedValues, ProtobufError, ReadValue};

type Result<T> = std::result::Result<T, ProtobufError>;

pub fn decode(file: &[u8]) -> Result<ModelProto> {
    ModelProto::decode(Reader { rest: file, file_len: file.len() })
}

struct Reader<'a> {
    rest: &'a [u8],
    file_len: usize,
}

impl Reader<'_> {
    fn take(&mut self, len: usize) -> Result<&[u8]> {
        // The decoder would take its own `Eof` for the end of a message.
        self.rest
            .split_off(..len)
            .ok_or_else(|| io::Error::from(io::ErrorKind::UnexpectedEof).into())
    }

    fn take_array<const N: usize>(&mut self) -> Result<[u8; N]> {
        Ok(self.take(N)?.as_chunks().0[0])
    }
}

impl ReadValue for Reader<'_> {
    type Types = OwnedValues;

    fn read_i32(&mut self) -> Result<i32> {
        self.take_array().map(i32::from_le_bytes)
    }

    fn read_i64(&mut self) -> Result<i64> {
        self.take_array().map(i64::from_le_bytes)
    }

    fn read_varint(&mut self) -> Result<u64> {
        Ok(read_varint(&mut self.rest)?)
    }

    fn read_bytes(&mut self, len: usize) -> Result<Vec<u8>> {
        self.take(len).map(Vec::from)
    }

    fn read_string(&mut self, len: usize) -> Result<String> {
        String::from_utf8(self.read_bytes(len)?)
            .map_err(|_| ProtobufError::new(ErrorKind::InvalidUtf8))
    }

    fn skip(&mut self, len: usize) -> Result<()> {
        self.take(len).map(drop)
    }

    fn position(&self) -> u64 {
        (self.file_len - self.rest.len()) as u64
    }
}

#[cfg(test)]
mod tests {
    use crate::OnnxNetwork;

    #[test]
    fn a_field_that_cannot_be_read_is_refused() {
        let terabyte = [0x80, 0x80, 0x80, 0x80, 0x80, 0x20];
        // The tags are of the producer's name, the graph, the graph's name and the IR version.
        for (file, cause) in [
            ([&[0x12], &terabyte[..]].concat(), "end of file"),
            ([&[0x3a, 7, 0x12], &terabyte[..]].concat(), "end of file"),
            ([&[0x08], &[0xff; 12][..]].concat(), "varint"),
        ] {
            let error = OnnxNetwork::parse(file).err().expect("it is refused").to_string();
            assert!(error.contains("not a whole ONNX export") && error.contains(cause), "{error}");
        }
    }
}
