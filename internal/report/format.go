package report

import "io"

// A Format writes a report in one medium.
type Format func(w io.Writer, r *Report, style Style) error

// Style is how much a person asked to see, and how.
type Style struct {
	Color   bool
	Width   int  // the terminal's columns; 0 leaves lines as long as they are
	Quiet   bool // only what does not pass
	Verbose bool // nothing folded
	// Preview is set before a question, and Agreed after it, when the details
	// have been read already.
	Preview, Agreed bool
	// Card is set for the preview of one decision, which has to fit a screen.
	Card    bool
	Version string
}

// FormatNames lists the values of --format.
var FormatNames = []string{"text", "json", "markdown", "html", "sarif", "cyclonedx"}

// FormatNamed returns a format, or nil.
func FormatNamed(name string) Format {
	switch name {
	case "text":
		return Text
	case "json":
		return JSON
	case "markdown":
		return Markdown
	case "html":
		return HTML
	case "sarif":
		return SARIF
	case "cyclonedx":
		return CycloneDX
	}
	return nil
}
