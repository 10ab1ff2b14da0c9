package term

import (
	"regexp"
	"strings"
	"unicode/utf8"
)

// Table prints rows in a box, under a heading. A cell may be painted; its line breaks become spaces.
func (p *Printer) Table(heading []string, rows [][]string) {
	widths := make([]int, len(heading))
	for _, row := range append([][]string{heading}, rows...) {
		for i, cell := range row {
			widths[i] = max(widths[i], width(oneLine(cell)))
		}
	}
	p.rule(widths, "┌", "┬", "┐")
	p.row(widths, heading)
	p.rule(widths, "├", "┼", "┤")
	for _, row := range rows {
		p.row(widths, row)
	}
	p.rule(widths, "└", "┴", "┘")
}

// MarkdownTable prints rows as a table of GitHub's Markdown.
func (p *Printer) MarkdownTable(heading []string, rows [][]string) {
	escape := strings.NewReplacer(`\`, `\\`, "|", `\|`, "<", "&lt;", "*", `\*`, "`", "\\`", "[", `\[`)
	p.Printf("| %s |\n|%s\n", strings.Join(heading, " | "), strings.Repeat("---|", len(heading)))
	for _, row := range rows {
		for _, cell := range row {
			p.Printf("| %s ", escape.Replace(oneLine(cell)))
		}
		p.Printf("|\n")
	}
}

func (p *Printer) row(widths []int, cells []string) {
	var line strings.Builder
	for i, cell := range cells {
		cell = oneLine(cell)
		line.WriteString("│ " + cell + strings.Repeat(" ", widths[i]-width(cell)+1))
	}
	p.Printf("%s│\n", line.String())
}

func (p *Printer) rule(widths []int, left, middle, right string) {
	parts := make([]string, len(widths))
	for i, w := range widths {
		parts[i] = strings.Repeat("─", w+2)
	}
	p.Printf("%s%s%s\n", left, strings.Join(parts, middle), right)
}

var styleCode = regexp.MustCompile("\x1b\\[[0-9]*m")

func width(text string) int {
	return utf8.RuneCountInString(styleCode.ReplaceAllString(text, ""))
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }
