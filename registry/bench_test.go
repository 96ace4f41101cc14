package registry

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	ts "github.com/extlock/extlock/internal/dev/testserver"
	"github.com/extlock/extlock/internal/tree"
)

// BenchmarkLatency resolves 100 packages from a registry that takes 50 ms to
// answer, one at a time and 16 at a time.
func BenchmarkLatency(b *testing.B) {
	npm, s, opts := fakeNPM(b)
	for i := range 100 {
		npm.Publish(ts.NPMRelease{Name: fmt.Sprint("p", i), Version: "1.0.0", Files: skill(fmt.Sprint(i))})
	}
	s.Fail("", -1, ts.Delay(50*time.Millisecond))
	run := func(limit int) time.Duration {
		c, start := open(b, opts), time.Now()
		var group errgroup.Group
		group.SetLimit(limit)
		for i := range 100 {
			group.Go(func() error { return try(b, c, fmt.Sprint("npm:p", i)) })
		}
		ok(b, group.Wait())
		return time.Since(start)
	}
	for b.Loop() {
		b.ReportMetric(float64(run(1))/float64(run(16)), "times-faster")
	}
}

// BenchmarkLargePackage fetches and reads the npm tarball in
// EXTLOCK_TEST_LARGE. On Linux it reports the peak memory of the process, so
// run it alone.
func BenchmarkLargePackage(b *testing.B) {
	file := os.Getenv("EXTLOCK_TEST_LARGE")
	if file == "" {
		b.Skip("needs a tarball in $EXTLOCK_TEST_LARGE")
	}
	npm, s, opts := fakeNPM(b)
	npm.Publish(ts.NPMRelease{Name: "large", Version: "1.0.0", Dist: ts.Object{"integrity": nil}})
	s.Fail(".tgz", -1, func(w http.ResponseWriter, r *http.Request, _ http.Handler) { http.ServeFile(w, r, file) })
	for b.Loop() {
		a, err := open(b, opts).Resolve(b.Context(), ref(b, "npm:large"))
		ok(b, err)
		bundle, _, err := a.Bundle(".")
		ok(b, err)
		var size int64
		for _, e := range bundle.(*tree.Tree).Entries() {
			ok(b, e.CopyTo(io.Discard))
			size += e.Size
		}
		b.ReportMetric(float64(size)/1e6, "MB-unpacked")
	}
	status, _ := os.ReadFile("/proc/self/status")
	_, peak, _ := strings.Cut(string(status), "VmHWM:")
	var kib float64
	if _, err := fmt.Sscan(peak, &kib); err == nil {
		b.ReportMetric(kib/1024, "peak-MiB")
	}
}
