// Package report is the `pedalion report` command, which sums up the policy reports of a cluster.
package report

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/tools/clientcmd"

	wgpolicy "github.com/pedalion/pedalion/api/wgpolicyk8s/v1alpha2"
	"github.com/pedalion/pedalion/internal/cli/term"
)

const pageSize = 250

type options struct {
	kubeconfig, context string
	namespace           string
	by, output          string
}

// NewCommand returns the command.
func NewCommand() *cobra.Command {
	var o options
	command := &cobra.Command{
		Use:   "report",
		Short: "Sum up the policy reports of a cluster",
		Example: `  pedalion report
  pedalion report --by namespace --output json
  pedalion report --output html > report.html`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error { return o.run(command.Context(), command.OutOrStdout()) },
	}
	flags := command.Flags()
	flags.StringVar(&o.kubeconfig, "kubeconfig", "", "the kubeconfig file; by default, the one kubectl uses")
	flags.StringVar(&o.context, "context", "", "the kubeconfig context")
	flags.StringVarP(&o.namespace, "namespace", "n", "", "read this namespace alone; by default, the whole cluster")
	flags.StringVar(&o.by, "by", "policy", "group results by policy, namespace or severity")
	flags.StringVarP(&o.output, "output", "o", "table", "print a table, json or html")
	return command
}

func (o *options) run(ctx context.Context, out io.Writer) error {
	writers := map[string]func(io.Writer, *overview, string) error{
		"table": writeTable, "json": writeJSON, "html": writePage,
	}
	if writers[o.output] == nil {
		return notOneOf("--output", o.output, slices.Sorted(maps.Keys(writers)))
	}
	if !slices.Contains(groupings, o.by) {
		return notOneOf("--by", o.by, groupings)
	}
	client, err := o.connect()
	if err != nil {
		return fmt.Errorf("loading the kubeconfig: %w", err)
	}
	view := newOverview(time.Now())
	if err := read(ctx, client, "policyreports", o.namespace, view); err != nil {
		return err
	}
	if o.namespace == "" {
		if err := read(ctx, client, "clusterpolicyreports", "", view); err != nil {
			return err
		}
	}
	return writers[o.output](out, view, o.by)
}

func notOneOf(flag, value string, choices []string) error {
	return fmt.Errorf("%s: %q is not one of %s", flag, value, strings.Join(choices, ", "))
}

func (o *options) connect() (dynamic.Interface, error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = o.kubeconfig
	overrides := &clientcmd.ConfigOverrides{CurrentContext: o.context}
	config, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, overrides).ClientConfig()
	if err != nil {
		return nil, err
	}
	config.QPS, config.Timeout = -1, time.Minute // requests go one at a time
	return dynamic.NewForConfig(config)
}

// read adds the reports of one kind to the overview, a page at a time.
func read(ctx context.Context, client dynamic.Interface, resource, namespace string, view *overview) error {
	reports := client.Resource(wgpolicy.GroupVersion.WithResource(resource)).Namespace(namespace)
	for options := (metav1.ListOptions{Limit: pageSize}); ; {
		page, err := reports.List(ctx, options)
		if apierrors.IsNotFound(err) {
			return fmt.Errorf("the cluster does not serve %s.%s; is Pedalion installed?", resource, wgpolicy.GroupVersion.Group)
		}
		if err != nil {
			return fmt.Errorf("listing %s: %w", resource, err)
		}
		for _, item := range page.Items {
			var report wgpolicy.Report
			if err := runtime.DefaultUnstructuredConverter.FromUnstructured(item.Object, &report); err != nil {
				return fmt.Errorf("reading the report %s: %w", item.GetName(), err)
			}
			view.add(item.GetNamespace(), &report)
		}
		if options.Continue = page.GetContinue(); options.Continue == "" {
			return nil
		}
	}
}

func writeTable(out io.Writer, view *overview, by string) error {
	printer := term.NewPrinter(out, false)
	if view.reports == 0 {
		printer.Printf("No policy reports found.\n")
		return printer.Err()
	}
	groups, total := view.groupBy(by)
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

func writeJSON(out io.Writer, view *overview, by string) error {
	groups, total := view.groupBy(by)
	encoder := json.NewEncoder(out)
	encoder.SetIndent("", "  ")
	return encoder.Encode(struct {
		By      string           `json:"by"`
		Reports int              `json:"reports"`
		Total   wgpolicy.Summary `json:"total"`
		Groups  []group          `json:"groups"`
	}{by, view.reports, total, groups})
}
