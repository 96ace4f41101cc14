package review

import (
	"fmt"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/report"
)

// ChooseSandboxes shows the grants that are proposed for some servers, and returns the names of those that are to be confined.
func ChooseSandboxes(person Person, names []string, proposed map[string]*extlock.Grants) (chosen []string, err error) {
	line := func(name string) string {
		return report.Visible(name) + ": " + report.Visible(report.GrantsText(proposed[name]))
	}
	text := fmt.Sprintf("%s could run in a sandbox, and reach only this:", report.Plural(len(names), "server"))
	for _, name := range names {
		text += "\n" + line(name)
	}
	text += "\nIf one then lacks something, see what it was refused: extlock sandbox --global"
	offers := []Offer{{Accept, "confine it"}, {Skip, "not now"}}
	all := offers
	if len(names) > 1 {
		all = []Offer{{Accept, "confine all"}, {OneByOne, "one by one"}, {Skip, "not now"}}
	}
	if err := person.Show(text, nil); err != nil {
		return nil, err
	}
	answer, err := person.Choose(all)
	if answer == Accept {
		return names, err
	}
	for i := 0; answer == OneByOne && i < len(names) && err == nil; i++ {
		var own Answer
		if err = person.Show(line(names[i]), nil); err == nil {
			own, err = person.Choose(offers)
		}
		if own == Accept {
			chosen = append(chosen, names[i])
		}
	}
	return chosen, err
}
