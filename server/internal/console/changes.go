package console

var changeRoutes = []route{}
