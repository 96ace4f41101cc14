package catalog

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/lockfile"
	"github.com/extlock/extlock/verify"
)

// The words that start the keys of records.
const (
	approvalKey = "approval "
	releaseKey  = "release "
	revokedKey  = "revoked "
	treeKey     = "tree "
)

type approvalRecord struct {
	Time    time.Time   `json:"time"`
	By      string      `json:"by"`
	Note    string      `json:"note,omitempty"`
	Pin     extlock.Pin `json:"pin,omitzero"`
	Tree    string      `json:"tree,omitempty"`
	Grants  *[]string   `json:"grants,omitempty"`
	Waivers []Waiver    `json:"waivers,omitempty"`
}

type codeRecord struct {
	Packages []extlock.Package `json:"packages,omitempty"`
	Image    string            `json:"image,omitempty"`
}

// encodeRecords returns the records of valid approvals and revocations.
func encodeRecords(approvals []Approval, revocations []Revocation) []byte {
	var lines []string
	add := func(key string, value any) {
		data, _ := json.Marshal(value) // it holds only what was read from TOML
		lines = append(lines, fmt.Sprintf("%s\t%s\n", key, data))
	}
	byKey := map[string][]Revocation{}
	for _, r := range revocations {
		add(revokedKey+r.key(), r)
		byKey[r.key()] = append(byKey[r.key()], r)
	}
	for _, a := range approvals {
		record := approvalRecord{Time: a.Time, By: a.By, Note: a.Note, Tree: a.Tree, Grants: a.Grants, Waivers: a.Waivers}
		for _, spelling := range a.Spellings {
			add(approvalKey+spelling, record)
		}
		if a.Entry != nil && a.Entry.Sourced() {
			record.Pin = a.Entry.Pin
			add(releaseKey+sourceKey(record.Pin.Source), a.Digest)
		}
		add(approvalKey+a.Digest, record)
		if a.Entry != nil && a.Tree != "" {
			var all []codeRecord
			for _, code := range a.Entry.AllCode() {
				all = append(all, codeRecord(code))
			}
			add(treeKey+a.Tree, all)
		}
		// To revoke a server as one host spells it is to revoke it for all.
		for _, revoked := range a.Fingerprints() {
			for _, r := range byKey[revoked] {
				for _, spelling := range a.Fingerprints() {
					add(revokedKey+spelling, r)
				}
			}
		}
	}
	slices.Sort(lines)
	return []byte(strings.Join(slices.Compact(lines), ""))
}

// sourceKey keeps a source, which is any text, from holding a tab or a line end.
func sourceKey(source string) string { return strings.Join(strings.Fields(source), " ") }

// Records are a catalogue's sorted lines. They implement [verify.Records].
type Records struct {
	all *io.SectionReader
	// revoked is searched for every package of a server, so its bounds are found once.
	revoked func() *io.SectionReader
	sources func() ([]verify.Revocation, error)
}

func newRecords(data io.ReaderAt, size int64) *Records {
	r := &Records{all: io.NewSectionReader(data, 0, size)}
	r.revoked = sync.OnceValue(func() *io.SectionReader {
		start := search(r.all, revokedKey)
		return io.NewSectionReader(r.all, start, search(r.all, revokedKey+"\xff")-start)
	})
	r.sources = sync.OnceValues(func() ([]verify.Revocation, error) { return r.revocations("") })
	return r
}

// RecordsOf returns the records that a folder's decisions would be published as.
func RecordsOf(approvals []Approval, revocations []Revocation) *Records {
	data := encodeRecords(approvals, revocations)
	return newRecords(bytes.NewReader(data), int64(len(data)))
}

// search returns the offset of the first line that does not sort before key.
func search(lines *io.SectionReader, key string) int64 {
	buffer := make([]byte, max(256, len(key)))
	low, high := int64(0), lines.Size()
	for low < high {
		middle := (low + high) / 2
		start := lineFrom(lines, middle, buffer)
		n, _ := lines.ReadAt(buffer[:len(key)], start) // memory has no error but its end
		if start == lines.Size() || string(buffer[:n]) >= key {
			high = middle
		} else {
			low = start + 1
		}
	}
	return lineFrom(lines, low, buffer)
}

// lineFrom returns the offset of the first line that starts at or after an offset.
func lineFrom(lines *io.SectionReader, offset int64, buffer []byte) int64 {
	if offset == 0 {
		return 0
	}
	for offset--; offset < lines.Size(); offset += int64(len(buffer)) {
		n, _ := lines.ReadAt(buffer, offset)
		if i := bytes.IndexByte(buffer[:n], '\n'); i >= 0 {
			return offset + int64(i) + 1
		}
	}
	return lines.Size()
}

// decodeAll returns the values of some lines.
func decodeAll[T any](lines *io.SectionReader) (values []T, err error) {
	data, err := io.ReadAll(io.NewSectionReader(lines, 0, lines.Size()))
	for line := range bytes.Lines(data) {
		var value T
		_, encoded, _ := bytes.Cut(line, []byte("\t"))
		if err := json.Unmarshal(encoded, &value); err != nil {
			return nil, fmt.Errorf("one of its records: %w", err)
		}
		values = append(values, value)
	}
	return values, err
}

func lookUp[T any](lines *io.SectionReader, key string) ([]T, error) {
	start, found := search(lines, key+"\t"), make([]byte, len(key)+1)
	if n, _ := lines.ReadAt(found, start); string(found[:n]) != key+"\t" { // most keys have none
		return nil, nil
	}
	return decodeAll[T](io.NewSectionReader(lines, start, search(lines, key+"\n")-start))
}

// Approvals implements [verify.Records].
func (r *Records) Approvals(fingerprint string) (all []verify.Approval, err error) {
	records, err := lookUp[approvalRecord](r.all, approvalKey+fingerprint)
	for _, record := range records {
		a := verify.Approval{By: record.By, Note: record.Note, Time: record.Time, Tree: record.Tree}
		var fault error
		if a.Grants, fault = parseGrants(record.Grants); fault != nil {
			return nil, fault
		}
		for _, w := range record.Waivers {
			a.Waivers = append(a.Waivers, w.forGate())
		}
		all = append(all, a)
	}
	slices.SortStableFunc(all, func(a, b verify.Approval) int { return b.Time.Compare(a.Time) })
	return all, err
}

// Revocations implements [verify.Records].
func (r *Records) Revocations(key string) ([]verify.Revocation, error) {
	if key == "" {
		return r.sources()
	}
	return r.revocations(key)
}

func (r *Records) revocations(key string) (all []verify.Revocation, err error) {
	records, err := lookUp[Revocation](r.revoked(), revokedKey+key)
	for _, record := range records {
		revocation, fault := record.forGate()
		all, err = append(all, revocation), cmp.Or(err, fault)
	}
	return all, err
}

// A Release is an approved pin.
type Release struct {
	Pin      extlock.Pin
	Approved time.Time
}

// Releases returns what is approved from a source. The gate reports a record that cannot be read.
func (r *Records) Releases(source string) (all []Release) {
	fingerprints, _ := lookUp[string](r.all, releaseKey+sourceKey(source))
	for _, fingerprint := range fingerprints {
		records, _ := lookUp[approvalRecord](r.all, approvalKey+fingerprint)
		for _, record := range records {
			if record.Pin.Source == source {
				all = append(all, Release{record.Pin, record.Time})
			}
		}
	}
	return all
}

// Code returns the packages and images of an approval's tree, if the catalogue has them.
func (r *Records) Code(tree string) (all []lockfile.Code) {
	found, _ := lookUp[[]codeRecord](r.all, treeKey+tree)
	for _, code := range slices.Concat(found...) {
		all = append(all, lockfile.Code(code))
	}
	return all
}
