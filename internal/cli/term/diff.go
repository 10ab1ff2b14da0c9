package term

import (
	"strings"

	"github.com/pmezard/go-difflib/difflib"
	"sigs.k8s.io/yaml"
)

const diffContext = 2

// YAML returns a document as YAML, with sorted keys.
func YAML(document any) string {
	text, err := yaml.Marshal(document)
	if err != nil {
		return "# " + err.Error() + "\n"
	}
	return string(text)
}

// Diff compares two documents as YAML. It returns the changed lines, marked - and +, with a few around them.
func Diff(before, after any) []string {
	old, current := yamlLines(before), yamlLines(after)
	var lines []string
	add := func(mark string, texts []string) {
		for _, text := range texts {
			lines = append(lines, mark+" "+text)
		}
	}
	for i, group := range difflib.NewMatcher(old, current).GetGroupedOpCodes(diffContext) {
		if i > 0 {
			lines = append(lines, "  ...")
		}
		for _, change := range group {
			if change.Tag == 'e' {
				add(" ", old[change.I1:change.I2])
				continue
			}
			add("-", old[change.I1:change.I2])
			add("+", current[change.J1:change.J2])
		}
	}
	return lines
}

func yamlLines(document any) []string {
	return strings.Split(strings.TrimSuffix(YAML(document), "\n"), "\n")
}

// PrintDiff prints the lines of a Diff, indented.
func (p *Printer) PrintDiff(indent string, lines []string) {
	for _, line := range lines {
		switch line[0] {
		case '-':
			line = p.Paint(Red, line)
		case '+':
			line = p.Paint(Green, line)
		}
		p.Printf("%s%s\n", indent, line)
	}
}
