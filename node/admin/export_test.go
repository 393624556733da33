package admin

var Patience = &patience
