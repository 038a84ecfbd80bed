UPDATE item SET price = price * 2 FROM kind k WHERE k.id = item.kind /* all */
