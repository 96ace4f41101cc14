package engine

import (
	"bytes"
	"compress/bzip2"
	"compress/gzip"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/tree"
	"github.com/extlock/extlock/scanner/internal/decode"
	"github.com/extlock/extlock/scanner/internal/flow"
	"github.com/extlock/extlock/scanner/internal/rule"
)

const unanalysed = rule.Unanalysed

var errChanged = errors.New("changed size while it was read")

// name judges a file's name, and a link's target.
func (b *Bundle) name(e tree.Entry, out *flow.Collector) {
	if strings.ContainsFunc(e.Path, func(r rune) bool {
		return r == 0x1b || r == 0x200B || r >= 0x202A && r <= 0x202E || r >= 0x2066 && r <= 0x2069 || r >= 0xE0000 && r <= 0xE007F
	}) {
		b.note(out, e.Path, rule.HiddenUnicode, extlock.High, "has invisible or reordering characters in its name")
	}
	if e.Link != "" && (flow.HasPrefix(e.Link, "/", "~") || strings.HasPrefix(path.Join(path.Dir(e.Path), e.Link), "..")) {
		if store, kind := flow.Store(e.Link); kind != 0 {
			b.note(out, e.Path, rule.CredentialAccess, extlock.High, "is a link to "+store)
		}
	}
}

// container scans the members of an archive, and reports whether e is one.
func (b *Bundle) container(e tree.Entry, head []byte, out *flow.Collector) bool {
	bzip := len(head) > 10 && string(head[:3]) == "BZh" && string(head[4:10]) == "1AY&SY"
	if !tree.IsArchive(head) && !bzip {
		return false
	}
	if b.depth >= b.limits.ArchiveDepth {
		b.refuse(out, e.Path, fmt.Sprintf("is an archive nested more than %d deep (limits.archive_depth)", b.limits.ArchiveDepth))
		return true
	}
	members, err := b.unpack(e, head, bzip)
	refusal, refused := errors.AsType[*extlock.Refusal](err)
	switch {
	case refused && refusal.Rule == extlock.RuleLimit:
		b.refuse(out, e.Path, "holds too much: "+refusal.Error())
	case refused:
		b.note(out, e.Path, unanalysed, extlock.High, "is an archive that cannot be opened safely: "+refusal.Error())
	case err != nil:
		b.note(out, e.Path, unanalysed, extlock.Medium, "is a damaged archive: "+err.Error())
		return false // its bytes may still be a script
	default:
		b.bundle(members, b.prefix+e.Path+"!", b.depth+1).Scan(out)
	}
	return true
}

func (b *Bundle) unpack(e tree.Entry, head []byte, bzip bool) (*tree.Tree, error) {
	var packed io.ReaderAt = bytes.NewReader(head)
	if int64(len(head)) < e.Size {
		spool := new(tree.Spool)
		if err := e.CopyTo(spool); err != nil {
			return nil, err
		}
		packed = spool
	}
	limits := b.limits
	limits.BundleBytes = max(1, b.bytes.Load())
	if !bzip && head[0] != 0x1f {
		return tree.Unpack(packed, e.Size, limits)
	}
	stream := bzip2.NewReader(io.NewSectionReader(packed, 0, e.Size))
	if !bzip {
		z, err := gzip.NewReader(io.NewSectionReader(packed, 0, e.Size))
		if err != nil {
			return nil, err
		}
		stream = z
	}
	// One compressed file, which may be a tar archive.
	spool, most := new(tree.Spool), min(limits.FileBytes, limits.BundleBytes)
	if n, err := io.Copy(spool, io.LimitReader(stream, most+1)); err != nil {
		return nil, err
	} else if n > most {
		b.bytes.Add(-n) // so that many small bombs do not each get the whole allowance
		return nil, &extlock.Refusal{Rule: extlock.RuleLimit,
			Reason: "it inflates past " + tree.Size(most) + " (limits.file_bytes, limits.bundle_bytes)"}
	}
	var magic [5]byte
	if _, err := spool.ReadAt(magic[:], 257); err == nil && string(magic[:]) == "ustar" {
		return tree.Unpack(spool, spool.Size(), limits)
	}
	return tree.New([]tree.Entry{spool.Entry(strings.TrimSuffix(path.Base(e.Path), path.Ext(e.Path)))}), nil
}

// classify returns a file's language, or says what was not analysed in it.
func (b *Bundle) classify(e tree.Entry, data string, out *flow.Collector) (lang flow.Language, isBinary bool) {
	ext := strings.ToLower(path.Ext(e.Path))
	lang = Language(e.Path, data)
	readable := len(data) < 4 || decode.Readable(data) || flow.HasPrefix(data, "\xff\xfe", "\xfe\xff") ||
		strings.HasPrefix(data, "\x00\x00\xfe\xff") && byteOrderMark([]byte(data)) != ""
	kind := media(data)
	note := func(id string, severity extlock.Severity, message string) { b.note(out, e.Path, id, severity, message) }
	switch program := native(data); {
	case program != "":
		// Packages for a runtime often bring an add-on or a helper, under its own name.
		expected := ext == ".node" || ext == ".wasm" ||
			b.kind == extlock.MCP && (ext == "" || flow.HasSuffix(ext, ".exe", ".dll", ".so", ".dylib", ".pyd", ".bare"))
		note(rule.Executable, flow.Worse(expected && !strings.HasPrefix(path.Base(e.Path), "."), extlock.Medium, extlock.High),
			"is "+program+", which cannot be analysed")
	case len(data) >= 16 && data[2:4] == "\r\n" &&
		(data[1] >= 0x0c && data[1] <= 0x0f && data[5:8] == "\x00\x00\x00" || data[:2] == "\x03\xf3"), !readable &&
		(ext == ".pyc" || ext == ".pyo"):
		severity, message := b.pythonBytecode(e.Path, data)
		note(rule.Bytecode, severity, message)
	case strings.HasPrefix(data, "\xca\xfe\xba\xbe"), strings.HasPrefix(data, "\x1bLua"), !readable && (ext == ".jsc" || ext == ".luac"):
		wrapper := strings.Contains(b.prefix, "-wrapper.jar!")
		note(rule.Bytecode, flow.Worse(wrapper || b.kind == extlock.MCP, extlock.Medium, extlock.High),
			"is compiled code, which cannot be analysed")
	case strings.HasSuffix(e.Path, "vbaProject.bin"):
		note(rule.Executable, extlock.High, "holds Office macros, which cannot be analysed")
	case len(data) > 2 && data[0] == 0x80 && data[1] >= 2 && data[1] <= 5,
		flow.HasPrefix(data, "cos\n", "cposix\n", "csubprocess\n", "c__builtin__\n"):
		runs := flow.HasAny(data, "posix", "subprocess", "builtin", "os\n", "\x02os", "\x02nt") &&
			flow.HasAny(data, "system", "Popen", "eval", "exec", "check_output")
		note(rule.Bytecode, flow.Worse(runs, extlock.High, extlock.Medium), "is a Python pickle, which can run code when it is loaded")
	case mixesEncodings(data):
		note(unanalysed, extlock.Medium, "is marked as UTF-16 and holds plain text too; it was read in only one of those ways")
		return lang, false
	case readable && kind != "a PDF" && kind != "a 3D model", strings.HasPrefix(data, "#!"):
		return lang, false
	case named(strings.TrimPrefix(ext, ".")) != flow.Unknown:
		// A stray byte does not stop a shell or a model, so it must not stop the scan.
		if strings.Count(data[:min(len(data), 1024)], "\x00") > 0 {
			note(unanalysed, extlock.Medium, "is named as text but holds binary data")
		}
		return lang, false
	case flow.HasPrefix(data, "7z\xbc\xaf", "Rar!", "\xfd7zXZ", "\x28\xb5\x2f\xfd", "MSCF", "xar!", "Salted__"):
		note(unanalysed, extlock.Medium, "is an archive or encrypted file that cannot be opened")
	case kind != "":
		note(unanalysed, extlock.Info, "is "+kind+"; only its plain text was read")
		if kind == "a PDF" && flow.HasAny(data, "/Launch", "/JavaScript") {
			note(unanalysed, extlock.Medium, "is a PDF that holds a script or starts a program")
		}
		b.stowaway(e, data, out)
	default:
		note(unanalysed, flow.Worse(e.Exec, extlock.Medium, extlock.Low), "is binary data of an unknown kind; only its plain text was read")
		b.stowaway(e, data, out)
	}
	return flow.Unknown, true
}

// stowaway looks for an archive or a program behind other content.
func (b *Bundle) stowaway(e tree.Entry, data string, out *flow.Collector) {
	if i := strings.Index(data, "PK\x03\x04"); i > 0 && int64(len(data)) == e.Size &&
		strings.Contains(data[max(i, len(data)-1024):], "PK\x05\x06") {
		b.note(out, e.Path, unanalysed, extlock.Medium, "has an archive appended to it")
		b.container(tree.Bytes(e.Path, []byte(data[i:])), []byte(data[i:]), out)
	}
	if strings.Contains(data, "\x7fELF\x02\x01\x01") {
		b.note(out, e.Path, rule.Executable, extlock.High, "has a Linux program inside it")
	}
}

func native(data string) string {
	switch {
	case strings.HasPrefix(data, "\x7fELF"):
		return "a Linux program"
	case flow.HasPrefix(data, "\xcf\xfa\xed\xfe", "\xce\xfa\xed\xfe", "\xfe\xed\xfa\xcf", "\xfe\xed\xfa\xce"),
		len(data) >= 8 && data[:7] == "\xca\xfe\xba\xbe\x00\x00\x00" && data[7] < 20:
		return "a macOS program"
	case strings.HasPrefix(data, "MZ") && strings.Contains(data[:min(len(data), 64)], "\x00"):
		return "a Windows program"
	case strings.HasPrefix(data, "L\x00\x00\x00\x01\x14\x02\x00"):
		return "a Windows shortcut"
	case strings.HasPrefix(data, "\x00asm"):
		return "a WebAssembly module"
	}
	return ""
}

func media(data string) string {
	switch {
	case flow.HasPrefix(data, "\x89PNG", "\xff\xd8\xff", "GIF8", "II*\x00", "MM\x00*", "\x00\x00\x01\x00", "icns", "BM"):
		return "an image"
	case flow.HasPrefix(data, "\x00\x01\x00\x00", "OTTO", "wOFF", "wOF2", "ttcf"):
		return "a font"
	case flow.HasPrefix(data, "RIFF", "OggS", "ID3", "fLaC", "\xff\xfb", "\x1a\x45\xdf\xa3") || len(data) > 8 && data[4:8] == "ftyp":
		return "an image, a sound or a video"
	case strings.HasPrefix(data, "glTF\x02\x00\x00\x00"):
		return "a 3D model"
	case strings.HasPrefix(data, "%PDF-"):
		return "a PDF"
	}
	return ""
}

// pythonBytecode tells a cache that Python left from bytecode that stands in
// for source.
func (b *Bundle) pythonBytecode(name, data string) (extlock.Severity, string) {
	dir, file := path.Split(name)
	module, _, _ := strings.Cut(file, ".")
	e, ok := b.tree.Lookup(path.Join(dir, "..", module+".py"))
	if !ok || path.Base(dir) != "__pycache__" || len(data) < 16 {
		return extlock.High, "is Python bytecode with no source"
	}
	if binary.LittleEndian.Uint32([]byte(data[4:8])) == 1 {
		return extlock.High, "is Python bytecode that is loaded without a check against its source"
	}
	if f, ok := b.Find(b.prefix, e.Path); ok {
		// It holds the path that it was compiled at, which may have any word in it.
		if end := strings.Index(data, "/"+module+".py"); end >= 0 {
			data = data[:strings.LastIndexFunc(data[:end], func(r rune) bool { return r <= ' ' || r > '~' })+1] + data[end:]
		}
		for _, word := range [...]string{"socket", "subprocess", "urllib", "b64decode", "urlopen", "environ", "popen", "curl ",
			"http://", "https://", ".ssh"} {
			if strings.Contains(data, word) && !strings.Contains(f.Text, word) {
				return extlock.High, fmt.Sprintf("is Python bytecode that uses %q, which its source does not", word)
			}
		}
	}
	return extlock.Medium, "is Python bytecode, which Python may load in place of its source"
}

// strings reads the stretches of plain text in binary data.
func (b *Bundle) strings(s *flow.Scope, data string) {
	const least = 24
	printable := func(c byte) bool { return c-' ' < 0x5f || c == '\n' || c == '\t' }
	for i := 0; i < len(data); i += least {
		if !printable(data[i]) {
			continue
		}
		from, to := i, i
		for from > 0 && printable(data[from-1]) {
			from--
		}
		for to < len(data) && printable(data[to]) {
			to++
		}
		if i = to; to-from >= least && strings.Count(data[from:to], " ") >= 2 {
			b.Read(s.Part(from, flow.Guess), flow.Prose, flow.Text(data[from:to]), flow.Input{})
		}
	}
}
