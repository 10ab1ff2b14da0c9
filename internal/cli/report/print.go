package report

import (
	"io"
	"strconv"
	"strings"

	wgpolicy "github.com/pedalion/pedalion/api/wgpolicyk8s/v1alpha2"
	"github.com/pedalion/pedalion/internal/cli/term"
)

// WriteTable prints a row for each group, and the total.
func (o *Overview) WriteTable(out io.Writer, by string) error {
	printer := term.NewPrinter(out, false)
	if o.reports == 0 {
		printer.Printf("No policy reports found.\n")
		return printer.Err()
	}
	groups, total := o.groupBy(by)
	var rows [][]string
	for _, g := range append(groups, group{Name: "total", Summary: total}) {
		row := []string{g.Name}
		for _, count := range []int{g.Pass, g.Fail, g.Warn, g.Error, g.Skip} {
			row = append(row, strconv.Itoa(count))
		}
		rows = append(rows, row)
	}
	printer.Table([]string{strings.ToUpper(by), "PASS", "FAIL", "WARN", "ERROR", "SKIP"}, rows)
	return printer.Err()
}

// WriteJSON prints the groups and the total.
func (o *Overview) WriteJSON(out io.Writer, by string) error {
	groups, total := o.groupBy(by)
	return term.NewPrinter(out, false).JSON(struct {
		By      string           `json:"by"`
		Reports int              `json:"reports"`
		Total   wgpolicy.Summary `json:"total"`
		Groups  []group          `json:"groups"`
	}{by, o.reports, total, groups})
}
