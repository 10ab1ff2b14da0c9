package report

import (
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"html/template"
	"io"
	"time"

	wgpolicy "github.com/pedalion/pedalion/api/wgpolicyk8s/v1alpha2"
)

var (
	//go:embed page/page.html
	pageHTML string
	//go:embed page/page.css
	pageStyle template.CSS
	//go:embed page/page.js
	pageScript template.JS
)

// WritePage writes one HTML file that loads nothing. The cluster's text travels as JSON and is shown only as text;
// besides, the page's security policy lets no script but its own run.
func (o *Overview) WritePage(out io.Writer, by string) error {
	page, err := template.New("page").Parse(pageHTML)
	if err != nil {
		return err
	}
	type cell struct {
		facets
		wgpolicy.Summary
	}
	cells := make([]cell, 0, len(o.counts))
	for key, counts := range o.counts {
		cells = append(cells, cell{key, *counts})
	}
	digest := sha256.Sum256([]byte(pageScript))
	return page.Execute(out, map[string]any{
		"Time": o.time.UTC().Format(time.DateTime), "Reports": o.reports,
		"Style": pageStyle, "Script": pageScript, "ScriptDigest": base64.StdEncoding.EncodeToString(digest[:]),
		"Data": map[string]any{"by": by, "severities": severities, "cells": cells, "findings": o.findings},
	})
}
