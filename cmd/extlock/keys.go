package main

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"

	"golang.org/x/term"

	"github.com/extlock/extlock/internal/app/review"
	"github.com/extlock/extlock/internal/report"
)

// person returns whoever can decide with single keys, or nil.
func (a *app) person() review.Person {
	if a.yes || a.dryRun || !a.ui.interactive() {
		return nil
	}
	return &a.ui
}

// bold makes a text stand out on stderr.
func (c *console) bold(text string) string {
	if !c.style(c.stderr).Color {
		return text
	}
	return "\x1b[1m" + text + "\x1b[0m"
}

// Show implements [review.Person].
func (c *console) Show(heading string, r *report.Report) error {
	c.clear()
	if heading != "" {
		first, rest, _ := strings.Cut(report.Message(heading), "\n")
		text := strings.TrimSpace(c.bold(first) + "\n" + rest)
		if _, err := fmt.Fprintf(c.stderr, "\n%s\n", report.Wrap(text, columns(c.stderr))); err != nil {
			return err
		}
	}
	if r == nil {
		return nil
	}
	style := c.style(c.stderr)
	style.Quiet, style.Preview, style.Card = false, true, true
	return report.Text(c.stderr, r, style)
}

// Choose implements [review.Person].
func (c *console) Choose(offers []review.Offer) (review.Answer, error) {
	c.asked = true
	prompt, width := "", 0
	for _, offer := range offers {
		size := len(offer.Label) + len("[k]   ")
		if width += size; width > cmp.Or(columns(c.stderr), 80)-len("> k") {
			prompt, width = strings.TrimRight(prompt, " ")+"\r\n", size
		}
		prompt += fmt.Sprintf("[%s] %s  ", c.bold(string(offer.Answer)), offer.Label)
	}
	// The terminal is raw before the prompt shows, so that no key is typed into a line.
	fd := int(c.stdin.(*os.File).Fd()) //nolint:forcetypeassert // there is a person only on a terminal
	cooked, err := term.MakeRaw(fd)
	if err != nil {
		return 0, err
	}
	fmt.Fprint(c.stderr, prompt+"> ")
	answer, err := c.awaitKey(offers)
	_ = term.Restore(fd, cooked) // it fails only for a terminal that has gone
	if err != nil {
		c.took = false
		fmt.Fprintln(c.stderr)
		return 0, err
	}
	fmt.Fprintln(c.stderr, string(answer))
	c.took = c.took || !slices.Contains([]review.Answer{review.Skip, review.Quit, review.Patch, review.OneByOne}, answer)
	return answer, nil
}

// awaitKey passes over all but one key at a time, so that neither pasted text nor an arrow key decides anything.
func (c *console) awaitKey(offers []review.Offer) (review.Answer, error) {
	usual := map[string]string{"y": "a", "yes": "a", "n": "s", "no": "s"}
	for {
		typed, ok := c.read(func() (string, error) {
			burst := make([]byte, 4096)
			n, err := c.stdin.Read(burst)
			return string(burst[:n]), err
		})
		if !ok || strings.ContainsAny(typed, "\x03\x04") {
			return 0, review.ErrAbandoned
		}
		typed = strings.ToLower(strings.TrimSpace(typed))
		key := cmp.Or(usual[typed], typed)
		if key == string(review.Quit) || slices.ContainsFunc(offers, func(o review.Offer) bool { return string(o.Answer) == key }) {
			return review.Answer(key[0]), nil
		}
	}
}

// Reason implements [review.Person].
func (c *console) Reason(former string) (string, error) {
	prompt := "The waiver lasts 90 days, for these bytes. Why is it acceptable? "
	if former != "" {
		prompt += "[" + report.Visible(report.Message(former)) + "] "
	}
	reason, ok := c.ask(prompt)
	if !ok {
		c.took = false
		return "", review.ErrAbandoned
	}
	return cmp.Or(reason, former), nil
}
