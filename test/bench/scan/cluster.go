package main

import (
	"context"
	"fmt"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	wgpolicy "github.com/pedalion/pedalion/api/wgpolicyk8s/v1alpha2"
)

func populate(ctx context.Context, admin client.Client, o options) error {
	template, err := os.ReadFile(o.pod)
	if err != nil {
		return err
	}
	named := func(prefix string, i int) metav1.ObjectMeta { return metav1.ObjectMeta{Name: prefix + strconv.Itoa(i)} }
	err = each(ctx, o.namespaces, func(ctx context.Context, i int) error {
		return admin.Create(ctx, &corev1.Namespace{ObjectMeta: named("team-", i)})
	})
	if err != nil {
		return err
	}
	err = each(ctx, o.nodes, func(ctx context.Context, i int) error {
		return admin.Create(ctx, &corev1.Node{ObjectMeta: named("node-", i)})
	})
	if err != nil {
		return err
	}
	return each(ctx, o.pods, func(ctx context.Context, i int) error {
		var pod corev1.Pod
		if err := yaml.Unmarshal([]byte(strings.ReplaceAll(string(template), "@N@", strconv.Itoa(i))), &pod); err != nil {
			return fmt.Errorf("%s: %w", o.pod, err)
		}
		pod.Namespace = named("team-", i%o.namespaces).Name
		return admin.Create(ctx, &pod)
	})
}

func each(ctx context.Context, count int, do func(context.Context, int) error) error {
	workers, ctx := errgroup.WithContext(ctx)
	workers.SetLimit(16)
	for i := 0; i < count && ctx.Err() == nil; i++ {
		workers.Go(func() error { return do(ctx, i) })
	}
	return workers.Wait()
}

// checkReports fails unless every Pod has a report, and all have as many results. The Pods are alike.
func checkReports(ctx context.Context, admin client.Client, pods int) error {
	bySize := map[int]int{}
	for next := ""; ; {
		var page wgpolicy.PolicyReportList
		if err := admin.List(ctx, &page, client.Limit(500), client.Continue(next)); err != nil {
			return err
		}
		for _, report := range page.Items {
			if report.Scope.Kind == "Pod" {
				bySize[len(report.Results)]++
			}
		}
		if next = page.Continue; next == "" {
			break
		}
	}
	for results, reports := range bySize {
		if reports == pods {
			fmt.Printf("Every Pod has a report of %d results.\n", results)
			return nil
		}
	}
	return fmt.Errorf("reports are incomplete; by their number of results, there are %v", bySize)
}
