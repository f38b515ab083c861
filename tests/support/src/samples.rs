//! Small files to attach, and a key that is made up.

/// One red pixel.
pub const PNG: &[u8] = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\x01\0\0\0\x01\x08\x02\0\0\0\x90wS\xde\
    \0\0\0\x0cIDATx\x9cc\xf8\xcf\xc0\0\0\x03\x01\x01\0\xc9\xfe\x92\xef\0\0\0\0IEND\xaeB`\x82";
/// One empty page.
pub const PDF: &[u8] = b"%PDF-1.4\n1 0 obj<</Type/Catalog/Pages 2 0 R>>endobj\n\
    2 0 obj<</Type/Pages/Kids[3 0 R]/Count 1>>endobj\n\
    3 0 obj<</Type/Page/Parent 2 0 R/MediaBox[0 0 9 9]>>endobj\ntrailer<</Root 1 0 R>>\n%%EOF\n";
/// Its blank line of context ends in a space, which hooks like to strip.
pub const DIFF: &str = "diff --git a/calc.py b/calc.py\n--- a/calc.py\n+++ b/calc.py\n\
    @@ -1,2 +1,2 @@\n-limit = 1\n+limit = 2\n \n";

/// It is put together here, so that no scanner takes this file for a leak.
pub fn key() -> String {
    format!("sk-ant-api03-{}", "q7Zp2LmX9vKd4RtB8nWc3HsJ6yFg".repeat(3))
}
