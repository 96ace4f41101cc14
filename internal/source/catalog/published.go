package catalog

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/state/config"
	"github.com/extlock/extlock/internal/syntax/text"
	"github.com/extlock/extlock/internal/tree"
	"github.com/extlock/extlock/verify"
)

const (
	formatVersion = 1
	// maxLine bounds what is read before a signature is checked.
	maxLine = 16 << 20
	// clockSkew is how far ahead of a subscriber's clock a publisher's may be.
	clockSkew = time.Hour
)

// A Header is what a publisher signs.
type Header struct {
	Format int    `json:"extlock_catalog"`
	ID     string `json:"id"`
	// Published orders the publications of one catalogue.
	Published   time.Time            `json:"published"`
	Approvals   int                  `json:"approvals"`
	Revocations int                  `json:"revocations"`
	Size        int64                `json:"size"`
	SHA256      string               `json:"sha256"`
	Policy      config.CatalogPolicy `json:"policy,omitzero"`
}

// A seal is the second line.
type seal struct {
	Bundle    json.RawMessage `json:"bundle"`
	Handovers []handover      `json:"handovers,omitempty"`
}

// A Draft is a folder as it would be published.
type Draft struct {
	Header
	folder      Folder
	revocations []Revocation
	records     []byte
	handovers   []handover
}

// Draft reads and checks the whole folder.
func (f Folder) Draft(now time.Time) (d *Draft, err error) {
	d = &Draft{Header: Header{Format: formatVersion, Published: now.UTC()}, folder: f}
	approvals, err := f.Approvals()
	var faults [4]error
	d.ID, faults[0] = f.ID()
	d.Policy, faults[1] = f.Policy()
	d.revocations, faults[2] = f.Revocations()
	d.handovers, faults[3] = f.handovers()
	if err := errors.Join(append(faults[:], err)...); err != nil {
		return nil, err
	}
	d.records = encodeRecords(approvals, d.revocations)
	d.Approvals, d.Revocations = len(approvals), len(d.revocations)
	d.Size, d.SHA256 = int64(len(d.records)), fmt.Sprintf("%x", sha256.Sum256(d.records))
	return d, nil
}

// Follow compares the draft with an earlier publication, whose signature it does not check.
// It returns what that one revokes and the draft does not.
func (d *Draft) Follow(earlier io.Reader, limits extlock.Limits) (lifted []string, err error) {
	old, err := readHead(earlier)
	if err != nil {
		return nil, err
	}
	if old.ID != d.ID {
		return nil, fmt.Errorf("it has the id %q, and the folder has %q; if they are one catalogue, write the first into %s",
			old.ID, d.ID, d.folder.Path(idFile))
	}
	// Subscribers order publications by time, and two publishers' clocks may differ a little.
	if next := old.Published.Add(time.Millisecond); next.After(d.Published) && next.Sub(d.Published) < clockSkew {
		d.Published = next
	}
	var spool tree.Spool
	if err := old.copyRecords(&spool, limits); err != nil {
		return nil, err
	}
	revocations, err := decodeAll[Revocation](newRecords(&spool, spool.Size()).revoked())
	kept := map[string]bool{}
	for _, r := range d.revocations {
		kept[r.What] = true
	}
	for _, r := range revocations {
		if !kept[r.What] {
			lifted = append(lifted, r.What)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(lifted))), err
}

// Seal returns the file to publish. Sign returns the Sigstore bundle of some bytes.
func (d *Draft) Seal(sign func(data []byte) ([]byte, error)) (file []byte, err error) {
	if d.ID, err = d.folder.Create(); err != nil {
		return nil, err
	}
	header, err := json.Marshal(d.Header)
	if err != nil {
		return nil, err
	}
	bundle, err := sign(header)
	if err != nil {
		return nil, err
	}
	second, err := json.Marshal(seal{bundle, d.handovers})
	return bytes.Join([][]byte{header, second, d.records}, []byte("\n")), err
}

// Keep writes the published file into the folder.
func (f Folder) Keep(file []byte) error { return f.write(FileName, file) }

// A publication is a published file whose first two lines have been read. Nothing in it is verified.
type publication struct {
	Header
	seal
	signed []byte
	lines  *bufio.Scanner
}

func refuse(rule, format string, args ...any) error {
	return &extlock.Refusal{Rule: rule, Reason: fmt.Sprintf(format, args...)}
}

// readHead takes either line end, since a checkout may have converted the file.
func readHead(r io.Reader) (*publication, error) {
	p := &publication{lines: bufio.NewScanner(r)}
	p.lines.Buffer(make([]byte, 64<<10), maxLine)
	p.lines.Scan()
	p.signed = bytes.Clone(text.Decode(p.lines.Bytes()))
	p.lines.Scan()
	switch malformed := json.Unmarshal(p.signed, &p.Header); {
	case p.fault() != nil:
		return nil, p.fault()
	case p.Format > formatVersion:
		return nil, fmt.Errorf("it has version %d of the format; upgrade extlock", p.Format)
	case malformed != nil || p.Format != formatVersion:
		return nil, refuse(extlock.RuleIntegrity, "it is no published catalogue, or it is cut short")
	case json.Unmarshal(p.lines.Bytes(), &p.seal) != nil || p.Bundle == nil:
		return nil, refuse(verify.RuleSignerRequired, "it has no signature, or it is cut short")
	}
	return p, nil
}

func (p *publication) fault() error {
	if errors.Is(p.lines.Err(), bufio.ErrTooLong) {
		return refuse(extlock.RuleLimit, "it has a line that is longer than %s", tree.Size(maxLine))
	}
	return p.lines.Err()
}

// copyRecords fails unless the rest of the file is what the header says. It reads no further than that.
func (p *publication) copyRecords(w io.Writer, limits extlock.Limits) error {
	if p.Size > limits.BundleBytes {
		return refuse(extlock.RuleLimit, "it is larger than the limit of %s (limits.bundle_bytes)", tree.Size(limits.BundleBytes))
	}
	sum, size := sha256.New(), int64(0)
	out := bufio.NewWriterSize(io.MultiWriter(w, sum), 64<<10)
	var last, line []byte
	for size <= p.Size && p.lines.Scan() {
		last, line = line, append(append(last[:0], p.lines.Bytes()...), '\n')
		if bytes.Compare(last, line) > 0 { // a lookup would miss some
			return refuse(extlock.RuleIntegrity, "its records are not the ones that were signed, or are out of order")
		}
		n, _ := out.Write(line) // Flush reports it
		size += int64(n)
	}
	switch err := errors.Join(p.fault(), out.Flush()); {
	case err != nil:
		return err
	case size < p.Size:
		return refuse(extlock.RuleIntegrity, "it is cut short: its records have %d bytes, and %d were signed", size, p.Size)
	case fmt.Sprintf("%x", sum.Sum(nil)) != p.SHA256:
		return refuse(extlock.RuleIntegrity, "its records are not the ones that were signed")
	}
	return nil
}
