package testserver

import (
	"cmp"
	"fmt"
	"html"
	"maps"
	"net/http"
	"path"
	"slices"
	"strings"
	"sync"
	"time"
)

// PyPI is a simple index at /simple, which uv can install from.
type PyPI struct {
	HTML   bool   // answer in HTML, as a static folder does, and not in JSON
	Status string // of every project

	mu    sync.Mutex
	files []PythonFile
}

// A PythonFile is a wheel or an sdist.
type PythonFile struct {
	Project, Name string
	Data          []byte
	SHA256        string // what the index states, if not the truth; "-" for nothing
	Yanked        string // the reason
	Uploaded      time.Time
	Provenance    []byte
}

// Wheel returns a pure wheel with the given commands, which print its version.
func Wheel(project, version string, commands ...string) PythonFile {
	module := strings.ReplaceAll(project, "-", "_")
	scripts := "[console_scripts]\n"
	for _, command := range commands {
		scripts += command + " = " + module + ":main\n"
	}
	files := Files{
		"METADATA":         fmt.Sprintf("Metadata-Version: 2.1\nName: %s\nVersion: %s\n", project, version),
		"WHEEL":            "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
		"entry_points.txt": scripts, "RECORD": "",
	}.Under(module + "-" + version + ".dist-info")
	maps.Copy(files, Files{module + ".py": fmt.Sprintf("def main():\n    print(%q)\n", version)})
	return PythonFile{Project: project, Name: module + "-" + version + "-py3-none-any.whl", Data: files.Zip()}
}

// Publish adds a file, or replaces one of the same name.
func (p *PyPI) Publish(f PythonFile) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.files = append(slices.DeleteFunc(p.files, func(old PythonFile) bool { return old.Name == f.Name }), f)
}

func (p *PyPI) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	p.mu.Lock()
	defer p.mu.Unlock()
	var listed []Object
	page := fmt.Sprintf("<!DOCTYPE html>\n<meta name=\"pypi:project-status\" content=%q>\n", cmp.Or(p.Status, "active"))
	for _, f := range p.files {
		switch r.URL.Path {
		case "/files/" + f.Name:
			send(w, "application/octet-stream", f.Data)
			return
		case "/integrity/" + f.Name:
			send(w, "application/vnd.pypi.integrity.v1+json", f.Provenance)
			return
		case "/simple/" + f.Project + "/":
			entry, link := f.listing(origin(r))
			listed, page = append(listed, entry), page+link
		}
	}
	switch {
	case listed == nil:
		http.NotFound(w, r)
	case p.HTML:
		send(w, "text/html", []byte(page))
	default:
		send(w, "application/vnd.pypi.simple.v1+json", []byte(JSON(Object{"meta": Object{"api-version": "1.4"},
			"name":           path.Base(r.URL.Path),
			"project-status": Object{"status": cmp.Or(p.Status, "active")}, "files": listed})))
	}
}

func (f PythonFile) listing(base string) (Object, string) {
	entry := Object{"filename": f.Name, "url": "../../files/" + f.Name, "hashes": Object{}, "yanked": false, "provenance": nil}
	link := `<a href="../../files/` + f.Name
	if sum := cmp.Or(f.SHA256, SHA256(f.Data)); sum != "-" {
		entry["hashes"], link = Object{"sha256": sum}, link+"#sha256="+sum
	}
	link += `"`
	if f.Yanked != "" {
		entry["yanked"], link = f.Yanked, link+` data-yanked="`+html.EscapeString(f.Yanked)+`"`
	}
	if !f.Uploaded.IsZero() {
		entry["upload-time"], link = f.Uploaded, link+` data-upload-time="`+f.Uploaded.Format(time.RFC3339)+`"`
	}
	if f.Provenance != nil {
		entry["provenance"], link = base+"/integrity/"+f.Name, link+` data-provenance="`+base+"/integrity/"+f.Name+`"`
	}
	return entry, link + ">" + f.Name + "</a><br>\n"
}
